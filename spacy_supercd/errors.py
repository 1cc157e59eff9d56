"""The one exception for problems that the user can fix."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class SupercdError(ValueError):
    """Bad input or a bad set-up. The command line prints it with no traceback."""


class Busy(SupercdError):
    """Another command has the project."""


class Unreachable(SupercdError):
    """Doccano, or our project in it, is not there."""


def too_new(format: int) -> str:
    """What to say of a file from a later release."""
    return f"it has format {format}, from a newer spacy-supercd. Upgrade to open it."


def explain(error: "ValidationError") -> str:
    """Put one of pydantic's complaints on a line: an unknown key, as it may explain the rest."""
    for each in error.errors():
        if each["loc"] == ("format",) and isinstance(each["input"], int) and each["input"] > 1:
            return too_new(each["input"])
    first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    field = ".".join(map(str, first["loc"]))
    cause = first["msg"].removeprefix("Value error, ")
    return f"{field}: {cause}" if field else cause

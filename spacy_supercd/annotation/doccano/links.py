"""What we know of the Doccano projects that we made. It lies beside the rounds."""

from secrets import token_hex
from typing import Literal

from pydantic import BaseModel, Field

FILE_NAME = "doccano.json"

Mark = tuple[int, int, int]  # a span as Doccano stores it: its UTF-16 offsets and its label's id


class Sent(BaseModel):
    """A text that went to a project."""

    labels: list[int] = []  # the ids of those that it is to be annotated for
    complete: bool = False  # it has all its spans
    example: int | None = None  # the id under which it was last seen confirmed
    seen: list[Mark] | None = None  # its spans then
    stale: bool = False  # our answer is newer than that of a restored or refilled server


class Link(BaseModel):
    """One project. On a wiped server, another may have its id."""

    token: str = Field(default_factory=lambda: token_hex(6))  # also in its description
    identity: tuple[int, str] | None = None  # its id and time of creation, once a reply came
    pulls: int = 0  # also in its description, where a restore from a backup turns it back
    guideline: str | None = None  # a hash of the one that we wrote
    labels: dict[int, str] = {}  # the last name of each label that it has or had
    texts: dict[str, Sent] = {}


class Links(BaseModel):
    """Every project, on any server."""

    format: Literal[1] = 1
    projects: list[Link] = []

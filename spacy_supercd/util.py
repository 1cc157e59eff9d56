"""Plumbing that every layer shares: safe writes, content hashes and terminal output."""

import hashlib
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeVar

from tqdm import tqdm

from .errors import SupercdError, explain

if TYPE_CHECKING:
    from pydantic import BaseModel

RESOURCES = Path(__file__).parent / "resources"

T = TypeVar("T")
M = TypeVar("M", bound="BaseModel")


def write_atomically(path: Path, content: str | bytes, *, mode: int = 0o666) -> None:
    """Replace a file so that a crash or a full disk leaves the old one whole."""
    with replacing(path, mode=mode) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path, *, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """The same, for content that comes bit by bit."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_model(path: Path, model: type[M]) -> M:
    """Read a JSON file of ours. A missing one gives the model's defaults."""
    from pydantic import ValidationError

    try:
        return model.model_validate_json(path.read_bytes() if path.exists() else b"{}")
    except ValidationError as error:
        raise SupercdError(f"{path}: {explain(error)}") from None


def digest(content: str | bytes) -> str:
    """A short, stable name for some content."""
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:20]


def progress(items: Iterable[T], description: str, *, total: int | None = None) -> Iterable[T]:
    """Show a bar on standard error once a step has taken two seconds."""
    return tqdm(items, desc=description, total=total, delay=2, mininterval=1, leave=False)


def interleave(streams: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each, then the second of each, and so on. None is read ahead."""
    waiting = deque(map(iter, streams))
    while waiting:
        for item in islice(stream := waiting.popleft(), 1):
            yield item
            waiting.append(stream)


def printable(text: str) -> str:
    """Put a user's text on one line, with no character that would steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", " ".join(text.split()))


def count(number: int, noun: str) -> str:
    """Such as "1 text" or "2,000 texts"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

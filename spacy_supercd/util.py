"""Plumbing that every layer shares: safe writes, content hashes and terminal output."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

RESOURCES = Path(__file__).parent / "resources"

T = TypeVar("T")


def write_atomically(path: Path, content: str | bytes, *, mode: int = 0o666) -> None:
    """Replace a file so that a crash or a full disk leaves the old one whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def digest(content: str | bytes) -> str:
    """A short, stable name for some content."""
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:20]


def progress(items: Iterable[T], description: str, *, total: int | None = None) -> Iterable[T]:
    """Show a bar on standard error once a step has taken two seconds."""
    return tqdm(items, desc=description, total=total, delay=2, mininterval=1, leave=False)


def printable(text: str) -> str:
    """Put a user's text on one line, with no character that would steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", " ".join(text.split()))


def count(number: int, noun: str) -> str:
    """Such as "1 text" or "2,000 texts"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

"""The files in a folder or an archive, and their lines."""

import gzip
import hashlib
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from ..errors import SupercdError
from .records import check_characters, located

MAX_LINE = 50_000_000  # characters; a text of a million has room for its tokens and spans
MAX_UNPACKED = 10**9  # bytes in a zip file or a DocBin


class Line(NamedTuple):
    """A line of a file, with its line break."""

    number: int
    text: str


@dataclass(frozen=True)
class File:
    """A file on disk or in a zip file."""

    where: str  # for messages
    name: str  # its path within the folder that the user named
    opener: Callable[[], IO[bytes]]

    @classmethod
    def at(cls, path: Path, name: str | None = None) -> "File":
        """A file on disk."""
        return cls(str(path), name or path.name, lambda: path.open("rb"))

    @property
    def suffix(self) -> str:
        """The ending that tells its format."""
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    def origin(self, line: int) -> str:
        """The words that locate a line in a message."""
        return f"{self.where}, line {line}"

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Its bytes, unpacked."""
        with _unpacking(self.where), self.opener() as stream:
            yield gzip.open(stream) if self.name.lower().endswith(".gz") else stream  # noqa: SIM115

    def digest(self) -> str:
        """A hash of its bytes."""
        with _unpacking(self.where), self.opener() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]

    def lines(self, *, exact: bool = False) -> Iterator[Line]:
        """Every line. Unless `exact`, any kind of line break reads as one character."""
        with self.open() as stream:
            file = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", "" if exact else None)
            for number in count(1):
                if not (text := file.readline(MAX_LINE + 1)):
                    return
                with located(self.origin(number)):
                    if len(text) > MAX_LINE:
                        raise SupercdError(f"the line is over the limit of {MAX_LINE:,} characters")
                    check_characters(text)
                yield Line(number, text)

    def filled_lines(self) -> Iterator[Line]:
        """The lines that are not blank, less the byte-order marks of files that were joined."""
        lines = (Line(number, text.lstrip("\ufeff").strip()) for number, text in self.lines())
        return (line for line in lines if line.text)


def find_files(path: Path, root: Path | None = None) -> Iterator[File]:
    """A file, or those in a folder or a zip file, in order of name and without hidden ones."""
    if not path.exists():
        raise SupercdError(f"{path}: no such file or folder")
    if path.is_dir():
        for child in sorted(path.iterdir()):
            if not _is_hidden(child.name):
                yield from find_files(child, root or path)
    elif path.suffix.lower() == ".zip":
        yield from _members(path)
    else:
        yield File.at(path, path.relative_to(root or path.parent).as_posix())


def check_unpacked(where: str, size: int) -> None:
    """Refuse an archive that is too large."""
    if size > MAX_UNPACKED:
        raise SupercdError(f"{where}: unpacked, it is over the limit of {MAX_UNPACKED:,} bytes")


def _members(path: Path) -> Iterator[File]:
    with _unpacking(str(path)):
        archive = zipfile.ZipFile(path)  # closed once the last of its files is let go
    check_unpacked(str(path), sum(member.file_size for member in archive.infolist()))
    for member in sorted(archive.infolist(), key=lambda each: each.filename):
        name = member.filename
        if not member.is_dir() and not any(map(_is_hidden, name.split("/"))):
            yield File(f"{path}, {name}", name, partial(archive.open, member))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


@contextmanager
def _unpacking(where: str) -> Iterator[None]:
    try:
        yield
    # zipfile raises RuntimeError for a password, or a kind of compression that it lacks.
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error, RuntimeError) as error:
        raise SupercdError(f"{where}: cannot unpack it ({error})") from None

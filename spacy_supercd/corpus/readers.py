"""Turn users' files and folders into Docs."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..errors import SupercdError
from .alignment import make_doc
from .gold import is_annotated, label_set
from .jsonl import parse_line
from .records import Record

SUFFIXES = (".jsonl", ".txt", ".jsonl.gz", ".txt.gz", ".spacy")

_UNDECODED = re.compile("[\x00\ud800-\udfff]")


def read_docs(path: str | Path, nlp: Language, *, annotated: bool = False) -> Iterator[Doc]:
    """Read a file, or every file in a folder, as Docs that carry their annotations.

    Only `nlp`'s tokenizer runs. With `annotated`, a text with no annotation is an error.
    """
    spellings: dict[str, tuple[str, str]] = {}
    for origin, doc in _read(Path(path), nlp, raw=False):
        for label in label_set([doc]):
            first, where = spellings.setdefault(label.casefold(), (label, origin))
            if label != first:
                raise SupercdError(f"{origin}: the label {label!r} is spelt {first!r} in {where}")
        if annotated and not is_annotated(doc):
            raise SupercdError(
                f"{origin}: this text is not annotated. "
                'Give it "spans": [[start, end, "LABEL"]], or "spans": [] if it has none.'
            )
        yield doc


def read_raw(path: Path, nlp: Language) -> Iterator[Doc]:
    """Read the same files for their text alone, whatever else their lines hold."""
    return (doc for _, doc in _read(path, nlp, raw=True))


def numbered_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Yield each line that is not blank, after the words that locate it in a message."""
    open_text = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with open_text(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(file, 1):
                origin = f"{path}, line {number}"
                if _UNDECODED.search(line):
                    raise SupercdError(f"{origin}: not UTF-8 text. Save the file as UTF-8.")
                if line.strip():
                    yield origin, line.rstrip("\n")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SupercdError(f"{path}: not a whole gzip file ({error})") from None


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise SupercdError(f"{path}: no such file or folder")
    if path.is_dir():
        visible = sorted(child for child in path.iterdir() if not child.name.startswith("."))
        return [file for child in visible for file in _files(child)]
    if not path.name.lower().endswith(SUFFIXES):
        raise SupercdError(f"{path}: unknown format. Files must end in {', '.join(SUFFIXES)}.")
    return [path]


def _read(path: Path, nlp: Language, raw: bool) -> Iterator[tuple[str, Doc]]:
    for file in _files(path):
        is_docbin = file.suffix.lower() == ".spacy"
        yield from _read_docbin(file, nlp) if is_docbin else _read_lines(file, nlp, raw)


def _read_lines(path: Path, nlp: Language, raw: bool) -> Iterator[tuple[str, Doc]]:
    is_json = path.name.lower().removesuffix(".gz").endswith(".jsonl")
    for origin, line in numbered_lines(path):
        try:
            record = parse_line(line, origin, raw=raw) if is_json else Record(line, origin)
            if _UNDECODED.search(record.text + "".join(s.label for s in record.spans or [])):
                raise SupercdError("it holds a NUL or half of a surrogate pair")
            doc = make_doc(record, nlp)
        except SupercdError as error:
            raise SupercdError(f"{origin}: {error}") from None
        yield origin, doc


def _read_docbin(path: Path, nlp: Language) -> Iterator[tuple[str, Doc]]:
    try:
        docs = DocBin().from_disk(path).get_docs(nlp.vocab)
    except ValueError:
        raise SupercdError(f"{path}: not a whole spaCy DocBin") from None
    for number, doc in enumerate(docs, 1):
        yield f"{path}, document {number}", doc

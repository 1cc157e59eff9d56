"""Turn users' files and folders into records and Docs."""

import logging
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..errors import SupercdError
from ..util import printable
from .alignment import align
from .conll import is_conll, read_conll
from .docbin import read_docbin
from .doccano import merge_members
from .files import File, Line, find_files
from .inline import MARK, read_inline
from .jsonl import read_jsonl
from .plain import read_paragraphs, read_whole
from .private import private
from .records import Record, declared_labels, label_key
from .tables import Columns, read_table

JSONL = (".jsonl", ".json", ".json1", ".ndjson")
CONLL = (".conll", ".iob", ".iob2", ".bio")
TEXT = (".txt", ".md")
TABLES = (".csv", ".tsv")
SUFFIXES = (*JSONL, *CONLL, *TEXT, *TABLES, ".spacy")
HEAD = 200_000  # characters that show what a text file holds

logger = logging.getLogger("spacy_supercd")


def read_docs(
    path: str | Path,
    nlp: Language,
    *,
    annotated: bool = False,
    text_column: str = "text",
    id_column: str = "",
) -> Iterator[Doc]:
    """Read a file, or every file in a folder, as Docs that carry their annotations.

    Only `nlp`'s tokenizer runs, and its vocab learns none of the words. A span that reading
    changes is logged. `doc.user_data["places"]` says which document a text is from, and where.

    Args:
        path: A file, a zip file or a folder.
        nlp: The pipeline.
        annotated: Whether a text with no annotation is an error.
        text_column: The column or key that holds the text.
        id_column: The one that names its document; by default "id", if there is one.
    """
    nlp = private(nlp)
    records = read_records(Path(path), nlp.vocab, Columns(text_column, id_column))
    yield from align_records(map(Spellings().require_same, records), nlp, annotated)


def align_records(records: Iterable[Record], nlp: Language, annotated: bool) -> Iterator[Doc]:
    """Tokenise each, and log the spans that this changes."""
    for record in records:
        doc, notes = align(record, nlp)
        for note in notes:
            logger.warning("%s: %s", record.origin, printable(note))
        if not annotated or require_annotation(record):
            yield doc


def read_records(path: Path, vocab: Vocab, columns: Columns | None = None) -> Iterator[Record]:
    """The same texts, before any tokenizer has seen them."""
    files = list(find_files(path))
    records = (each for file in files for each in _read(file, vocab, columns or Columns()))
    return merge_members(records) if len(files) > 1 else records


def read_raw(file: File, columns: Columns, *, whole: bool = False) -> Iterator[Record]:
    """Read a file for its text alone, whatever else it holds. A row with no text counts too."""
    if whole and file.suffix in TEXT:
        yield from read_whole(file)
    else:
        yield from _read(file, Vocab(), columns, raw=True)


def require_annotation(record: Record) -> bool:
    """Refuse a text that nobody looked at. One that was turned down, with a note, gives False."""
    if record.spans is None and not record.notes:
        raise SupercdError(
            f"{record.origin}: this text is not annotated. Mark a span as [Oslo](CITY) in a .txt "
            'file, or give "spans": [[start, end, "LABEL"]] in JSONL, or "spans": [] for none.'
        )
    return record.spans is not None


class Spellings:
    """Finds labels that differ only in letter case or spacing."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[str, str]] = {}

    def clashes(self, record: Record) -> Iterator[str]:
        """What to say of each label that an earlier record spelt in another way."""
        labels: Iterable[str] = (*(s.label for s in record.spans or []), *(record.labels or []))
        for label in dict.fromkeys(labels):
            first, where = self._first.setdefault(label_key(label), (label, record.origin))
            if label != first:
                yield f"{record.origin}: the label {label!r} is spelt {first!r} in {where}"

    def require_same(self, record: Record) -> Record:
        """Pass a record on, or refuse it for its first clash."""
        if clash := next(self.clashes(record), None):
            raise SupercdError(clash)
        return record


def _read(file: File, vocab: Vocab, columns: Columns, raw: bool = False) -> Iterator[Record]:
    if file.suffix not in SUFFIXES:
        raise SupercdError(
            f"{file.where}: unknown format. Files must end in {', '.join(SUFFIXES)} or .zip, "
            "and may be gzipped."
        )
    if file.suffix == ".spacy":
        return read_docbin(file, vocab)
    if file.suffix in JSONL:
        return read_jsonl(file, columns, raw=raw)
    head = _head(file)
    if file.suffix in CONLL or (file.suffix in (".txt", ".tsv") and is_conll(head)):
        return read_conll(file)
    if file.suffix in TABLES:
        return read_table(file, columns, raw=raw)
    if not raw and any(MARK.search(text) or declared_labels(text) for _, text in file.lines()):
        return read_inline(file)
    return read_paragraphs(file, head)


def _head(file: File) -> list[Line]:
    head, size = [], 0
    for line in islice(file.lines(), 2000):
        head.append(line)
        if (size := size + len(line.text)) > HEAD:
            break
    return head

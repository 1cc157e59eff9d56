"""Write annotated texts in a format that `read_docs` reads back."""

from collections.abc import Sequence
from pathlib import Path

from spacy.language import Language

from ..errors import SupercdError
from ..util import write_atomically
from .alignment import make_doc
from .conll import write_conll
from .docbin import write_docbin
from .jsonl import write_jsonl
from .records import Record


def write_records(path: Path, records: Sequence[Record], nlp: Language) -> None:
    """The ending chooses the format. Only JSONL can hold a span that cuts a token."""
    entries = ((record, make_doc(record, nlp)) for record in records)
    match path.suffix.lower():
        case ".jsonl":
            write_atomically(path, "".join(write_jsonl(records)))
        case ".conll":
            write_atomically(path, "".join(write_conll(entries)))
        case ".spacy":
            write_atomically(path, write_docbin(entries))
        case _:
            raise SupercdError(f"{path}: the name must end in .jsonl, .spacy or .conll")

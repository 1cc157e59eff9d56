"""spaCy's DocBin files."""

import zlib
from collections.abc import Iterable, Iterator

from spacy.tokens import Doc, DocBin
from spacy.util import filter_spans
from spacy.vocab import Vocab

from ..errors import SupercdError
from .files import MAX_UNPACKED, File, check_unpacked
from .gold import SPANS_KEY, gold_spans, is_annotated, unknown_tokens
from .jsonl import read_places
from .records import Place, Record, char_spans, located


def read_docbin(file: File, vocab: Vocab) -> Iterator[Record]:
    """Each record keeps its Doc, with whatever else that holds."""
    for number, doc in enumerate(_load(file).get_docs(vocab), 1):
        spans = labels = None
        if is_annotated(doc):
            spans = char_spans(gold_spans(doc))
            labels = doc.spans[SPANS_KEY].attrs.get("labels") if SPANS_KEY in doc.spans else None
            labels = [] if unknown_tokens(doc) else labels  # a record cannot say which tokens
        groups = {"doc.ents": doc.ents} | {f"doc.spans[{k!r}]": v for k, v in doc.spans.items()}
        notes = [
            f"dropped: {span.describe(doc.text)} is in {name}, and not among the gold spans"
            for name, group in groups.items()
            for span in sorted({*char_spans(group)} - {*(spans or [])})
            if spans is not None
        ]
        with located(origin := f"{file.where}, document {number}"):
            own = Place(str(doc.user_data.get("id", f"{file.name}:{number}")))
            places = read_places(doc.user_data.get("places", [own]))
        yield Record(doc.text, origin, spans, labels, [t.text for t in doc], places, notes, doc=doc)


def write_docbin(entries: Iterable[tuple[Record, Doc]]) -> bytes:
    """All the spans are in `doc.spans["sc"]`, and the outermost in `doc.ents` too."""
    docs = DocBin(store_user_data=True)
    for record, doc in entries:
        if SPANS_KEY in doc.spans:
            # For spaCy's `ner`, a text that was not annotated for every label has no negatives.
            rest = "outside" if record.labels is None else "missing"
            doc.set_ents(filter_spans(doc.spans[SPANS_KEY]), default=rest)
        docs.add(doc)
    return docs.to_bytes()


def _load(file: File) -> DocBin:
    with file.open() as stream:
        packed = stream.read(MAX_UNPACKED + 1)
        unpacker, size = zlib.decompressobj(), 0
        for start in range(0, len(packed), 2**14):
            size += len(unpacker.decompress(packed[start : start + 2**14]))
            check_unpacked(file.where, size)
    try:
        return DocBin(store_user_data=True).from_bytes(packed)
    except (ValueError, KeyError, TypeError):
        raise SupercdError(f"{file.where}: not a whole spaCy DocBin") from None

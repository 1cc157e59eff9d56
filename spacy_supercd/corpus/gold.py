"""Where a Doc keeps its gold annotation."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise

from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab

from ..errors import SupercdError
from ..util import digest
from .records import char_spans
from .sentences import split_sentences

SPANS_KEY = "sc"


def as_docs(examples: Iterable[Doc | Example]) -> list[Doc]:
    """The Docs that hold the examples' annotation."""
    docs = [each.reference if isinstance(each, Example) else each for each in examples]
    if not all(isinstance(doc, Doc) for doc in docs):
        raise SupercdError(
            "Examples must be Docs, such as those of supercd.read_docs, or Examples."
        )
    return docs


def is_annotated(doc: Doc, key: str = SPANS_KEY) -> bool:
    """Tell a text with no entities (True) from one that nobody looked at (False)."""
    return key in doc.spans or SPANS_KEY in doc.spans or doc.has_annotation("ENT_IOB")


def gold_spans(doc: Doc, key: str = SPANS_KEY) -> list[Span]:
    """The spans under `key`, else those under "sc", else the entities."""
    return list(doc.spans.get(key, doc.spans.get(SPANS_KEY, doc.ents)))


def annotated_labels(doc: Doc, labels: Iterable[str], key: str = SPANS_KEY) -> list[str]:
    """Those of `labels` for which an unmarked span of the Doc is a true negative."""
    if not is_annotated(doc, key):
        return []
    declared = _attrs(doc, key).get("labels")
    return [label for label in labels if declared is None or label in declared]


def unknown_tokens(doc: Doc, key: str = SPANS_KEY) -> list[Span]:
    """The tokens that an annotation in `doc.ents` leaves open."""
    if key in doc.spans or SPANS_KEY in doc.spans:
        return []
    return [doc[token.i : token.i + 1] for token in doc if token.ent_iob == 0]


def label_set(docs: Iterable[Doc], key: str = SPANS_KEY) -> list[str]:
    """The labels that have at least one gold span, sorted."""
    return sorted({span.label_ for doc in docs for span in gold_spans(doc, key)})


def declare_labels(docs: list[Doc], labels: list[str]) -> None:
    """Mark texts as annotated for these labels, unless they say otherwise."""
    for doc in docs:
        if is_annotated(doc) and not unknown_tokens(doc) and _attrs(doc).get("labels") is None:
            doc.spans[SPANS_KEY] = gold_spans(doc)
            doc.spans[SPANS_KEY].attrs["labels"] = labels


def bare_copy(tokens: Doc | Span, vocab: Vocab) -> Doc:
    """The same tokens, with no annotation."""
    spaces = [bool(token.whitespace_) for token in tokens]
    return Doc(vocab, words=[token.text for token in tokens], spaces=spaces)


def cut_annotated(doc: Doc, key: str = SPANS_KEY) -> Iterator[Doc]:
    """Cut a Doc into sentences that keep its annotation, but never through a gold span."""
    spans = gold_spans(doc, key)
    inside = {i for span in spans for i in range(span.start + 1, span.end)}
    starts = [0, *(s[0].i for s in split_sentences(doc)[1:] if s[0].i not in inside)]
    if len(starts) == 1:
        yield doc
        return
    pieces = [bare_copy(doc[start:end], doc.vocab) for start, end in pairwise([*starts, len(doc)])]

    def share_out(spans: list[Span]) -> list[list[Span]]:
        shares: list[list[Span]] = [[] for _ in pieces]
        for span in spans:
            n = bisect_right(starts, span.start) - 1
            shares[n].append(
                Span(pieces[n], span.start - starts[n], span.end - starts[n], span.label_)
            )
        return shares

    unknown = unknown_tokens(doc, key)
    for piece, marked, missing in zip(pieces, share_out(spans), share_out(unknown), strict=True):
        if missing:
            piece.set_ents(marked, missing=missing)
        else:
            piece.spans[key] = marked
            piece.spans[key].attrs["labels"] = _attrs(doc, key).get("labels")
        yield piece


def fingerprint(docs: Iterable[Doc]) -> str:
    """A hash of the Docs' tokens and annotation."""
    content = [
        (
            [token.text_with_ws for token in doc],
            char_spans(gold_spans(doc)),
            _attrs(doc).get("labels"),
        )
        for doc in docs
    ]
    return digest(repr(content))


def _attrs(doc: Doc, key: str = SPANS_KEY) -> dict:
    group = doc.spans.get(key, doc.spans.get(SPANS_KEY))
    return {} if group is None else group.attrs

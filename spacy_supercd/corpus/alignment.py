"""From a record's character offsets to a Doc's tokens."""

import logging

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..errors import SupercdError
from .gold import SPANS_KEY
from .records import CharSpan, Record

logger = logging.getLogger("spacy_supercd")


def make_doc(record: Record, nlp: Language) -> Doc:
    """Tokenise a record, unless it has tokens, and put its spans in `doc.spans["sc"]`."""
    if len(record.text) > nlp.max_length:
        raise SupercdError(f"the text is over the limit of {nlp.max_length:,} characters")
    if record.words:
        spaces = [True] * (len(record.words) - 1) + [False]
        doc = Doc(nlp.vocab, words=record.words, spaces=spaces)
    else:
        doc = nlp.make_doc(record.text)
    if record.spans is not None:
        spans = [_snap(doc, span, record) for span in sorted(record.spans)]
        doc.spans[SPANS_KEY] = list({(s.start, s.end, s.label): s for s in spans}.values())
        if record.labels is not None:
            doc.spans[SPANS_KEY].attrs["labels"] = record.labels
    return doc


def trim(text: str, span: CharSpan) -> CharSpan:
    """Take the whitespace off both ends of a span."""
    marked = text[span.start : span.end]
    start = span.end - len(marked.lstrip())
    return CharSpan(start, start + len(marked.strip()), span.label)


def _snap(doc: Doc, span: CharSpan, record: Record) -> Span:
    span = trim(record.text, span)
    tokens = doc.char_span(span.start, span.end, span.label, alignment_mode="expand")
    if tokens is None:
        raise SupercdError(f"the tokenizer left no token at characters {span.start} to {span.end}")
    if (tokens.start_char, tokens.end_char) != (span.start, span.end):
        marked = record.text[span.start : span.end]
        logger.warning(
            "%s: %r cuts a token, so it counts as %r", record.origin, marked, tokens.text
        )
    return tokens

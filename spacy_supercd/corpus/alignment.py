"""From a record's character offsets to a Doc's tokens."""

from dataclasses import asdict

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import get_words_and_spaces

from ..errors import SupercdError
from .gold import SPANS_KEY
from .records import CharSpan, Record, located


def make_doc(record: Record, nlp: Language) -> Doc:
    """Tokenise a record, unless it has tokens, and put its spans in `doc.spans["sc"]`."""
    return align(record, nlp)[0]


def align(record: Record, nlp: Language) -> tuple[Doc, list[str]]:
    """The same, with a note on each span that reading or aligning changed."""
    notes = list(record.notes)
    with located(record.origin):
        doc = _tokenise(record, nlp) if record.doc is None else record.doc
    doc.user_data["places"] = [asdict(place) for place in record.places]
    is_tidy = all(trim(record.text, span) == span for span in record.spans or [])
    if record.spans is not None and not (record.doc is not None and is_tidy):
        kept: dict[tuple[int, int, str], Span] = {}
        for span in sorted(record.spans):
            tokens, change = _snap(doc, record.text, span)
            if tokens is not None:
                if (key := (tokens.start, tokens.end, span.label)) in kept:
                    change = "dropped: {} repeats another span"
                kept[key] = tokens
            if change:
                notes.append(change.replace("{}", span.describe(record.text), 1))
        doc.spans[SPANS_KEY] = list(kept.values())
        if record.labels is not None:
            doc.spans[SPANS_KEY].attrs["labels"] = record.labels
    return doc, notes


def trim(text: str, span: CharSpan) -> CharSpan:
    """Take the whitespace off both ends of a span."""
    marked = text[span.start : span.end]
    start = span.end - len(marked.lstrip())
    return CharSpan(start, start + len(marked.strip()), span.label)


def stripped_spans(record: Record) -> list[CharSpan]:
    """A record's spans, as they lie in `record.text.strip()`."""
    margin = len(record.text) - len(record.text.lstrip())
    trimmed = (trim(record.text, span) for span in record.spans or [])
    return [span.shifted(-margin) for span in trimmed if span.start < span.end]


def word_spans(text: str, words: list[str], spans: list[CharSpan]) -> list[CharSpan]:
    """From spans that count a text's words to spans that count its characters."""
    starts, end = [], 0
    for word in words:
        starts.append(start := text.find(word, end))
        if start < 0:
            raise SupercdError(f"the token {word!r} is not in the text")
        end = start + len(word)
    for span in spans:
        if not 0 <= span.start < span.end <= len(words):
            raise SupercdError(
                f"the span [{span.start}, {span.end}, {span.label!r}] "
                f"does not lie within the line's {len(words)} tokens"
            )
    return [
        CharSpan(starts[span.start], starts[span.end - 1] + len(words[span.end - 1]), span.label)
        for span in spans
    ]


def _tokenise(record: Record, nlp: Language) -> Doc:
    words = record.words
    if not words:
        if len(record.text) > nlp.max_length:
            raise SupercdError(f"the text is over nlp.max_length, {nlp.max_length:,} characters")
        return nlp.make_doc(record.text)
    if " ".join(words) == record.text:
        return Doc(nlp.vocab, words, [True] * (len(words) - 1) + [False])
    try:
        return Doc(nlp.vocab, *get_words_and_spaces(words, record.text))
    except ValueError:
        raise SupercdError("its tokens do not spell its text") from None


def _snap(doc: Doc, text: str, span: CharSpan) -> tuple[Span | None, str | None]:
    """The span's tokens, and any note, with "{}" in the span's place."""
    trimmed = trim(text, span)
    if trimmed.start == trimmed.end:
        return None, "dropped: {} holds only whitespace"
    tokens = doc.char_span(trimmed.start, trimmed.end, span.label, alignment_mode="expand")
    if tokens is None:
        return None, "dropped: the tokenizer left no token at {}"
    if (tokens.start_char, tokens.end_char) != (trimmed.start, trimmed.end):
        return tokens, f"snapped: {{}} cuts a token, so it counts as {tokens.text!r}"
    return tokens, None if trimmed == span else "trimmed: {} has whitespace at an end"

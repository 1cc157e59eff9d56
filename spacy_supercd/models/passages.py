"""Batches of like size, from Docs of any number and length, so that memory stays flat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spacy.tokens import Doc

from ..corpus.gold import bare_copy
from ..corpus.sentences import split_sentences
from .layout import Layout
from .memory import release_memory
from .transformer import batch_by_length

PASSAGE = 1536  # tokens
BATCH = 3072  # tokens; with more, the span model waits on memory


@dataclass(frozen=True)
class Passage:
    """Some sentences of a Doc, read with one more on either side."""

    doc: int  # the Doc's position
    own: range  # the tokens at which its spans start
    read: range  # and those around them


def batch_passages(
    docs: Sequence[Doc], tokens: int = BATCH, *, whole: bool = False
) -> Iterator[tuple[list[Passage], Layout]]:
    """Lay out the Docs' passages, in order of length. With `whole`, no Doc is cut."""
    passages = [each for n, doc in enumerate(docs) for each in _cut(n, doc, whole)]
    for batch in batch_by_length([len(each.read) for each in passages], tokens):
        chosen = [passages[i] for i in batch]
        if len(layout := Layout([_text(docs[each.doc], each.read) for each in chosen])):
            yield chosen, layout
            release_memory()


def _cut(number: int, doc: Doc, whole: bool) -> Iterator[Passage]:
    is_long = len(doc) > PASSAGE and not whole
    starts = [0, *(each[0].i for each in (split_sentences(doc)[1:] if is_long else ())), len(doc)]
    first, last = 0, len(starts) - 1
    for after in range(1, len(starts)):
        if after == last or starts[after] - starts[first] >= PASSAGE:
            read = range(starts[max(first - 1, 0)], starts[min(after + 1, last)])
            yield Passage(number, range(starts[first], starts[after]), read)
            first = after


def _text(doc: Doc, tokens: range) -> Doc:
    return doc if len(tokens) == len(doc) else bare_copy(doc[tokens.start : tokens.stop], doc.vocab)

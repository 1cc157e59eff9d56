"""Cut a Doc into the pieces that people annotate."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from spacy.tokens import Doc, Span, Token

from .sentences import LONG_SENTENCE, split_sentences

Unit = Literal["sentence", "paragraph", "document"]


def cut_units(doc: Doc, unit: Unit = "sentence") -> list[Span]:
    """Sentences, paragraphs or the whole text, with no whitespace token at either end."""
    if unit == "sentence":
        groups = [piece for words in split_sentences(doc, None) for piece in _shorten(words)]
    else:
        blanks = [t.i for t in doc if unit == "paragraph" and t.text.count("\n") > 1]
        parts = (doc[start:end] for start, end in pairwise([0, *blanks, len(doc)]))
        groups = [[token for token in part if not token.text.isspace()] for part in parts]
    return [doc[words[0].i : words[-1].i + 1] for words in groups if words]


def _shorten(words: list[Token]) -> Iterator[list[Token]]:
    """Cut text with no full stops where a name is least likely to go on, leaving no scrap."""
    start, half = 0, LONG_SENTENCE // 2
    while len(words) - start > LONG_SENTENCE:
        places = range(start + half, min(start + LONG_SENTENCE, len(words) - half) + 1)
        end = max(places, key=lambda at: _gap(words[at - 1], words[at]))
        yield words[start:end]
        start = end
    yield words[start:]


def _gap(before: Token, after: Token) -> tuple[bool, ...]:
    return (
        before.text in ",;:，、；",
        before.is_stop and after.is_stop and before.lower_ not in ("of", "the"),
        before.is_lower and after.is_lower and after.is_stop,
        before.is_lower and after.is_lower,
        after.i > before.i + 1,  # a line break
    )

"""A text and its annotations in character offsets, free of any tokenizer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from spacy.tokens import Span

from ..errors import SupercdError
from ..util import digest


@dataclass(frozen=True, order=True)
class CharSpan:
    """A labelled stretch of a text, in Python character offsets, end excluded."""

    start: int
    end: int
    label: str


@dataclass(frozen=True)
class Record:
    """One text of a file."""

    text: str
    origin: str  # "seeds.jsonl, line 3", for messages
    spans: list[CharSpan] | None = None  # None: nobody annotated it
    labels: list[str] | None = None  # what it was annotated for; None: every label
    words: list[str] | None = None  # None: it is not tokenised


def char_spans(spans: Iterable[Span]) -> list[CharSpan]:
    """Describe spaCy's spans by their characters."""
    return [CharSpan(span.start_char, span.end_char, span.label_) for span in spans]


def check_spans(text: str, spans: Iterable[CharSpan]) -> None:
    """Refuse spans that cannot be meant for this text."""
    for span in spans:
        name = f"the span [{span.start}, {span.end}, {span.label!r}]"
        if not 0 <= span.start < span.end <= len(text):
            raise SupercdError(f"{name} does not lie within the text's {len(text)} characters")
        if text[span.start : span.end].isspace():
            raise SupercdError(f"{name} holds only whitespace")
        if not span.label.strip():
            raise SupercdError(f"{name} has no label")


def text_key(text: str) -> str:
    """Identify a text by its content, whatever its spacing and letter case."""
    return digest("".join(text.casefold().split()))


def overlap_keys(text: str) -> set[str]:
    """Keys that two texts share if they share a sentence, however either is tokenised."""
    sentences = (re.sub(r"\W", "", part) for part in re.split(r"[.!?。！？]|\n\s*\n", text))
    # "Thanks." and "lol" are shared by texts that have nothing else in common.
    return {text_key(text), *(text_key(each) for each in sentences if len(each) >= 10)}

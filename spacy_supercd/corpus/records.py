"""A text and its annotations in character offsets, free of any tokenizer."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from spacy.tokens import Doc, Span

from ..errors import SupercdError
from ..util import digest

MAX_TEXT = 1_000_000  # characters, as in spaCy


@dataclass(frozen=True, order=True)
class CharSpan:
    """A labelled stretch of a text, in Python character offsets, end excluded."""

    start: int
    end: int
    label: str

    def overlaps(self, other: "CharSpan") -> bool:
        """Whether the two share a character."""
        return self.start < other.end and other.start < self.end

    def shifted(self, characters: int) -> "CharSpan":
        """The same span, further to the right."""
        return CharSpan(self.start + characters, self.end + characters, self.label)

    def describe(self, text: str) -> str:
        """As it is typed inline: `[Oslo](CITY)`."""
        return f"[{text[self.start : self.end]}]({self.label})"


@dataclass(frozen=True)
class Place:
    """Where a text stands in one of the user's documents."""

    id: str
    start: int = 0
    exact: bool = True  # False: in another letter case or spacing, so its spans may lie elsewhere


@dataclass(frozen=True)
class Record:
    """One text of a file."""

    text: str
    origin: str  # "seeds.jsonl, line 3", for messages
    spans: list[CharSpan] | None = None  # None: nobody annotated it
    labels: list[str] | None = None  # what it was annotated for; None: every label
    words: list[str] | None = None  # None: it is not tokenised
    places: list[Place] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what reading changed or left out
    implied: bool = False  # nobody listed `labels`: they are just those that it marks
    from_doccano: bool = False
    doc: Doc | None = None  # what it was read from, if that was a DocBin

    @property
    def file(self) -> str:
        """Its origin, less the line."""
        return self.origin.rpartition(", ")[0]

    def __post_init__(self) -> None:
        with located(self.origin):
            check_length(len(self.text))
            check_characters(self.text + "".join(span.label for span in self.spans or []))
            check_spans(self.text, self.spans or [])


@contextmanager
def located(origin: str) -> Iterator[None]:
    """Say where a problem is, unless the error does."""
    try:
        yield
    except SupercdError as error:
        raise SupercdError(f"{origin}: {str(error).removeprefix(f'{origin}: ')}") from None


def char_spans(spans: Iterable[Span]) -> list[CharSpan]:
    """Describe spaCy's spans by their characters."""
    return [CharSpan(span.start_char, span.end_char, span.label_) for span in spans]


def annotated(records: Iterable[Record]) -> list[Record]:
    """Those that somebody looked at, and did not turn down."""
    return [record for record in records if record.spans is not None]


def marked_labels(records: Iterable[Record]) -> list[str]:
    """The labels that have at least one span, sorted."""
    return sorted({span.label for record in records for span in record.spans or []})


def add_apart(spans: list[CharSpan], more: Iterable[CharSpan]) -> list[CharSpan]:
    """The spans, and those of `more` that overlap none of them."""
    return spans + [span for span in more if not any(map(span.overlaps, spans))]


def check_length(characters: int) -> None:
    """Refuse a text that is too long."""
    if characters > MAX_TEXT:
        raise SupercdError(f"the text is over the limit of {MAX_TEXT:,} characters")


def check_characters(text: str) -> None:
    """Refuse what no UTF-8 text holds."""
    if re.search("[\x00\ud800-\udfff]", text):
        raise SupercdError("not UTF-8 text: it has a NUL or a lone surrogate. Save it as UTF-8.")


def check_spans(text: str, spans: Iterable[CharSpan]) -> None:
    """Refuse spans that cannot be meant for this text."""
    for span in spans:
        name = f"the span [{span.start}, {span.end}, {span.label!r}]"
        if not 0 <= span.start < span.end <= len(text):
            raise SupercdError(f"{name} does not lie within the text's {len(text)} characters")
        if not span.label.strip():
            raise SupercdError(f"{name} has no label")


def declared_labels(line: str) -> list[str] | None:
    """The labels of a comment such as `# labels: SCHOOL, DISH`, if the line is one."""
    found = re.fullmatch(r"#\s*labels?\s*[:=](.*)", line.strip(), re.I)
    return found and [name.strip() for name in re.split("[,;\t]", found[1]) if name.strip()]


def label_key(label: str) -> str:
    """The same for labels that differ only in letter case or spacing."""
    return re.sub(r"[\s_-]", "", label.casefold())


def text_key(text: str) -> str:
    """Identify a text by its content, whatever its spacing and letter case."""
    return digest("".join(text.casefold().split()))

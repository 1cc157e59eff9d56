"""What annotated texts hold, and everything about them that a person should look at."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches

from spacy.language import Language

from ..util import count, printable
from .alignment import align
from .gold import gold_spans
from .readers import Spellings
from .records import CharSpan, Record, char_spans


@dataclass
class Findings:
    """Counts by label, notes that training can live with, and errors that it cannot."""

    texts: int = 0
    empty: int = 0
    spans: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def summary(self) -> str:
        """Such as "15 texts (2 with no span): 5 DISH, 8 SCHOOL"."""
        by_label = ", ".join(f"{number} {label}" for label, number in sorted(self.spans.items()))
        empty = f" ({self.empty:,} with no span)" if self.empty else ""
        return printable(f"{count(self.texts, 'text')}{empty}: {by_label or 'no span'}")


def check_records(records: Iterable[Record], nlp: Language, spellings: Spellings) -> Findings:
    """Align every record, and say what changed or disagrees. `spellings` may span many calls."""
    findings, firsts = Findings(), dict[str, tuple[Record, list[CharSpan]]]()
    origins = dict[str, str]()
    for record in records:
        doc, notes = align(record, nlp)
        findings.errors += map(printable, spellings.clashes(record))
        if record.spans is not None:
            spans = sorted(char_spans(gold_spans(doc)))
            findings.texts += 1
            findings.empty += not spans
            findings.spans.update(span.label for span in spans)
            origins.update((span.label, record.origin) for span in spans)
            notes += _conflicts_within(record.text, spans)
            notes += _conflicts_between(
                *firsts.setdefault(record.text, (record, spans)), record, spans
            )
        findings.notes += [printable(f"{record.origin}: {note}") for note in notes]
    findings.notes += map(printable, _misspelt(findings.spans, origins))
    return findings


def _misspelt(spans: Counter[str], origins: dict[str, str]) -> Iterator[str]:
    usual = [label for label, number in spans.items() if number > 1]
    for label in (label for label, number in spans.items() if number == 1):
        for meant in get_close_matches(label, usual, 1, 0.8):
            yield f"{origins[label]}: doubtful: {label} occurs only here. Is it {meant}?"


def _conflicts_within(text: str, spans: list[CharSpan]) -> Iterator[str]:
    """Spans may nest, but the model gives a span one label and lets none cross another."""
    open_spans: list[CharSpan] = []
    for span in spans:
        open_spans = [each for each in open_spans if each.end > span.start]
        for other in open_spans:
            if (other.start, other.end) == (span.start, span.end):
                yield f"conflict: {other.describe(text)} is also marked {span.label}"
            elif other.start < span.start and other.end < span.end:
                yield f"conflict: {other.describe(text)} partly overlaps {span.describe(text)}"
        open_spans.append(span)


def _conflicts_between(
    first: Record, first_spans: list[CharSpan], second: Record, second_spans: list[CharSpan]
) -> Iterator[str]:
    for span in sorted({*first_spans} ^ {*second_spans}):
        denier, marker = (first, "here") if span in second_spans else (second, "there")
        if denier.labels is None or span.label in denier.labels:
            yield (
                f"conflict: the same text is in {first.origin}, "
                f"and {span.describe(first.text)} is marked only {marker}"
            )

"""What counts today, of all that was ever annotated."""

from collections import defaultdict
from dataclasses import dataclass, replace

from ..corpus.alignment import stripped_spans
from ..corpus.overlap import Overlap
from ..corpus.records import Record, marked_labels, text_key
from .decisions import Decisions
from .rounds import Round


@dataclass(frozen=True)
class Entry:
    """An annotated text under today's labels."""

    record: Record
    round: int  # 0: from the user's own files
    test: bool


@dataclass(frozen=True)
class Ledger:
    """The texts to learn from, the texts to score on, and the labels in force."""

    entries: list[Entry]
    labels: list[str]  # with any whose spans are all under review
    held_out: list[Record]  # kept from training, as the test set has them too

    @classmethod
    def compile(
        cls, seeds: list[Record], test: list[Record], rounds: list[Round], decisions: Decisions
    ) -> "Ledger":
        """A text's latest answer replaces the earlier ones, and a review's label waits for it."""
        by_text = defaultdict[tuple[bool, str], list[Entry]](list)
        for record in seeds:
            by_text[False, text_key(record.text)].append(
                Entry(decisions.translate(record), 0, False)
            )
        for record in test:  # a merge must not excuse its false positives
            entry = Entry(decisions.translate(record, len(decisions.changes)), 0, True)
            by_text[True, text_key(record.text)].append(entry)
        named = [label for seed in seeds for label in seed.labels or []]
        labels = set(decisions.in_force(named + marked_labels(seeds)))
        for current in (each for each in rounds if each.number not in decisions.excluded):
            for task, record in current.records(decisions):
                earlier = by_text[task.test, text_key(task.text)]
                if task.reviews and not earlier:  # its round is excluded, or its seed is gone
                    continue
                if record.spans is not None:
                    earlier[:] = [Entry(_supersede(earlier, record), current.number, task.test)]
                    labels.update(marked_labels([record]))
                elif task.reviews:
                    label = decisions.name(task.reviews)
                    earlier[:] = [_without(label, each, labels) for each in earlier]
        entries = sorted((e for each in by_text.values() for e in each), key=lambda e: e.round)
        tested = Overlap(each.record.text for each in entries if each.test)
        kept, held_out = [], []
        for each in entries:
            if each.test or each.record.text not in tested:
                kept.append(each)
            else:
                held_out.append(each.record)
        return cls(kept, sorted(labels), held_out)

    @property
    def train(self) -> list[Record]:
        """The seeds, then each round's answers."""
        return [each.record for each in self.entries if not each.test]

    @property
    def test(self) -> list[Record]:
        """The user's test file, then the texts that were drawn for testing."""
        return [each.record for each in self.entries if each.test]


def _supersede(earlier: list[Entry], new: Record) -> Record:
    """Of a label that the new answer says nothing about, what was known still holds."""
    spans, known = list(new.spans or []), {*(new.labels or [])}
    answered = known | {span.label for span in spans}
    for old in (each.record for each in earlier if each.record.text.strip() == new.text):
        spans += [span for span in stripped_spans(old) if span.label not in answered]
        known |= {*(old.labels or [])} - answered
    return replace(new, spans=sorted(set(spans)), labels=sorted(known))


def _without(label: str, entry: Entry, labels: set[str]) -> Entry:
    record = entry.record
    spans = [span for span in record.spans or [] if span.label != label]
    known = sorted({*(labels if record.labels is None else record.labels)} - {label})
    hidden = (span.describe(record.text) for span in record.spans or [] if span.label == label)
    notes = [*record.notes, *(f"dropped until its review is done: {each}" for each in hidden)]
    return replace(entry, record=replace(record, spans=spans, labels=known, notes=notes, doc=None))

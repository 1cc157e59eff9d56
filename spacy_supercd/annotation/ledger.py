"""What counts today, of all that was ever annotated."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..corpus.records import Record, overlap_keys, text_key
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
        for is_test, records in ((False, seeds), (True, test)):
            for record in map(decisions.translate, records):
                by_text[is_test, text_key(record.text)].append(Entry(record, 0, is_test))
        labels = _marked(each for entries in by_text.values() for each in entries if not each.test)
        labels.update(decisions.in_force([each for seed in seeds for each in seed.labels or []]))
        for current in (each for each in rounds if each.number not in decisions.excluded):
            for task, record in current.records(decisions):
                earlier = by_text[task.test, text_key(task.text)]
                if record.spans is not None:
                    earlier[:] = [Entry(record, current.number, task.test)]
                    labels |= _marked(earlier)
                elif task.reviews:
                    label = decisions.name(task.reviews)
                    earlier[:] = [_without(label, each, labels) for each in earlier]
        entries = sorted((e for each in by_text.values() for e in each), key=lambda e: e.round)
        tested = {key for each in entries if each.test for key in overlap_keys(each.record.text)}
        kept, held_out = [], []
        for each in entries:
            if each.test or tested.isdisjoint(overlap_keys(each.record.text)):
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


def _marked(entries: Iterable[Entry]) -> set[str]:
    return {span.label for each in entries for span in each.record.spans or []}


def _without(label: str, entry: Entry, labels: set[str]) -> Entry:
    record = entry.record
    spans = [span for span in record.spans or [] if span.label != label]
    known = sorted({*(labels if record.labels is None else record.labels)} - {label})
    return replace(entry, record=replace(record, spans=spans, labels=known, doc=None))

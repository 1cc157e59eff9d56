"""Where the user changed their mind. No annotation is rewritten: these apply as it is read."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ..corpus.records import CharSpan, Record
from ..errors import SupercdError
from ..util import read_model, write_atomically

FILE_NAME = "decisions.json"


class Change(BaseModel):
    """One change to the labels."""

    model_config = ConfigDict(extra="forbid")

    action: Literal["rename", "merge", "retire", "restore"]
    label: str
    to: str = ""


class Decisions(BaseModel):
    """Every change to the labels, in order, and the rounds that are not learnt from."""

    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    changes: list[Change] = []
    excluded: set[int] = set()
    seeds: dict[str, list[str]] = {}  # by each seed's key, its labels when a round first used it

    @classmethod
    def load(cls, folder: Path) -> "Decisions":
        """Those that lie beside a project's rounds."""
        return read_model(folder / FILE_NAME, cls)

    def save(self, folder: Path) -> None:
        """Write them, whole or not at all."""
        write_atomically(folder / FILE_NAME, self.model_dump_json(indent=1))

    def add(self, change: Change) -> None:
        """An old name always means the label that had it, so no other label may take it."""
        if change.to and (owner := self.name(change.to)) not in (change.to, change.label):
            raise SupercdError(f"{change.to!r} is an earlier name of {owner}. Choose another.")
        self.changes.append(change)

    def name(self, label: str) -> str:
        """What a label is called today."""
        for change in self.changes:
            if change.to and change.label == label:
                label = change.to
        return label

    def in_force(self, labels: list[str]) -> list[str]:
        """Today's names of those that are not retired, sorted."""
        last = {self.name(each.label): each.action for each in self.changes if not each.to}
        return sorted({name for name in map(self.name, labels) if last.get(name) != "retire"})

    def relabel(self, spans: list[CharSpan]) -> list[CharSpan]:
        """Spans under today's labels."""
        names = {label: self.in_force([label]) for label in {span.label for span in spans}}
        return sorted({replace(span, label=name) for span in spans for name in names[span.label]})

    def translate(self, record: Record, revision: int = 0) -> Record:
        """A record under today's labels. It was annotated after the first `revision` changes."""
        if not self.changes or record.spans is None:
            return record
        known = set(record.labels or [])
        for number, change in enumerate(self.changes):
            both = {change.label, change.to}
            if change.action == "rename" and change.label in known:
                known = known - both | {change.to}
            elif change.action == "merge":
                # Whoever looked for only one of the two has not looked for their union.
                known -= {change.label} if number < revision or both <= known else both
        labels = None if record.labels is None else self.in_force(list(known))
        return replace(record, spans=self.relabel(record.spans), labels=labels, doc=None)

"""A project folder: where everything lies, and how its data is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from spacy.language import Language
from spacy.tokens import Doc

from ..annotation.decisions import Decisions
from ..annotation.ledger import Ledger
from ..annotation.rounds import Round, read_rounds
from ..corpus.alignment import make_doc
from ..corpus.files import File, find_files
from ..corpus.gold import declare_labels
from ..corpus.inline import SILENT
from ..corpus.private import private
from ..corpus.readers import SUFFIXES, read_raw, read_records, require_annotation
from ..corpus.records import Record, annotated, marked_labels, text_key
from ..corpus.tables import Columns
from ..corpus.terms import Terms, read_terms
from ..errors import Busy, SupercdError
from ..retrieval.cutting import Source
from ..util import digest
from .models import Models
from .pipelines import Pipelines, use_gpu
from .settings import Settings

NO_LABELS = """\
There is nothing to start from. Write about five examples a label in assets/seeds.txt, such as
  She left [Inderkum High](SCHOOL).
or a few terms a label in assets/terms.txt, such as
  DISH: ramen, pad thai"""


class Project:
    """Files are read on each call, as people edit them while `watch` runs."""

    def __init__(self, folder: Path, **overrides: Any) -> None:
        self.folder = folder
        self.settings = Settings.load(folder, overrides)
        use_gpu(self.settings.gpu_id)
        self.pool_path = folder / "pool"
        self.rounds_path = folder / "rounds"
        self.pipelines = Pipelines(folder, self.settings.base)
        self.models = Models(folder / "training", self.pipelines)
        self.columns = Columns(self.settings.text_column, self.settings.id_column)

    @staticmethod
    def is_at(folder: Path) -> bool:
        """Other spaCy projects have a project.yml too."""
        return (path := folder / "project.yml").exists() and b"spacy_supercd" in path.read_bytes()

    @contextmanager
    def locked(self) -> Iterator["Project"]:
        """Keep other commands out, as two at once could each overwrite the other's answers."""
        lock = FileLock(self.folder / ".supercd.lock")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            raise Busy("Another supercd command is running in this project.") from None
        try:
            self.models.recover()
            yield self
        finally:
            lock.release()

    @cached_property
    def reader(self) -> Language:
        """An untrained pipeline, for its tokenizer."""
        return private(self.pipelines.new())

    def paths(self, setting: str) -> list[Path]:
        """What a setting names. `seeds` takes in a folder, `seeds.txt`, `seeds.jsonl` and so on."""
        path = self.folder / setting
        siblings = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
        return [each for each in siblings if _is_named(each, path)] or [path]

    def seeds(self) -> list[Record]:
        """The examples that the user started from.

        One that does not say is annotated for the labels of its file, less any that came later.
        """
        pinned, seeds = self.decisions().seeds, []
        for _, group in groupby(self._annotated(self.settings.seeds), lambda each: each.file):
            in_file = marked_labels(records := list(group))
            for each in records:
                known = {*pinned.get(text_key(each.text), in_file), *marked_labels([each])}
                seeds.append(_declare(each, sorted(known)) if each.labels is None else each)
        return seeds

    def pin_seeds(self) -> None:
        """Note what the seeds are annotated for, so that they are no negatives for a new label."""
        decisions = self.decisions()
        today = {text_key(each.text): each.labels or [] for each in self.seeds()}
        decisions.seeds = today | decisions.seeds
        decisions.save(self.rounds_path)

    def test_file(self) -> list[Record]:
        """The user's own test set. Unless it says otherwise, it is annotated for all its labels."""
        if not self.settings.test:
            return []
        if not (records := self._annotated(self.settings.test)):
            raise SupercdError(f"{self.folder / self.settings.test}: the test set is empty")
        labels = marked_labels(records)
        for number, each in enumerate(records):
            if each.implied or each.labels is None:
                notes = [note for note in each.notes if note != SILENT]
                records[number] = _declare(replace(each, notes=notes), labels)
        return records

    def texts(self) -> Iterator[Source]:
        """The files of raw text, each stamped with all that decides what is read from it."""
        whole = self.settings.unit == "document"
        for file in (each for path in self.paths(self.settings.texts) for each in find_files(path)):
            stamp = digest(repr([file.name, file.digest(), self.columns]))
            yield Source(read_raw(file, self.columns, whole=whole), stamp)

    def terms(self) -> Terms:
        """The terms listed for each label that is in force."""
        path, decisions, terms = self.folder / "assets" / "terms.txt", self.decisions(), Terms()
        for label, listed in (read_terms(path) if path.exists() else {}).items():
            for name in decisions.in_force([label]):
                terms[name] = terms.get(name, []) + listed
        return terms

    def guidelines(self) -> str:
        """What the user wrote for annotators."""
        path = self.folder / "assets" / "guidelines.md"
        return "".join(line.text for line in File.at(path).lines()) if path.exists() else ""

    def rounds(self) -> list[Round]:
        """The rounds so far."""
        return read_rounds(self.rounds_path)

    def decisions(self) -> Decisions:
        """The changes to the labels, and the excluded rounds."""
        return Decisions.load(self.rounds_path)

    def ledger(self) -> Ledger:
        """The annotations that count today."""
        return Ledger.compile(self.seeds(), self.test_file(), self.rounds(), self.decisions())

    def labels(self) -> list[str]:
        """The labels now in force."""
        return sorted({*self.ledger().labels, *self.terms()})

    def require_labels(self, ledger: Ledger) -> None:
        """Refuse to go on with no seed and no term."""
        if not ledger.labels and not self.terms():
            raise SupercdError(NO_LABELS)

    def label(self, typed: str) -> str:
        """The label in force that a user means."""
        labels = self.labels()
        meant = [each for each in labels if each.casefold() == typed.strip().casefold()]
        if typed not in labels and len(meant) != 1:
            raise SupercdError(f"There is no label {typed!r}. The labels are {labels}.")
        return typed if typed in labels else meant[0]

    def examples(self, ledger: Ledger | None = None) -> list[Doc]:
        """The texts to learn from, or nothing while none of them has a span."""
        records = annotated((ledger or self.ledger()).train)
        return self.docs(records) if marked_labels(records) else []

    def docs(self, records: list[Record]) -> list[Doc]:
        """Tokenise records."""
        return [make_doc(record, self.reader) for record in records]

    def check_output(self, path: Path) -> None:
        """Refuse to write over what cannot be recomputed, or to where it would be read again."""
        settings = filter(None, (self.settings.seeds, self.settings.test, self.settings.texts))
        inputs = [self.rounds_path, *(self.folder / each for each in settings)]
        target = path.resolve()
        for each in inputs:
            if target.is_relative_to(each.resolve()) or _is_named(target, each.resolve()):
                raise SupercdError(f"{path}: the project reads {each}. Write to exports/.")

    def _annotated(self, setting: str) -> list[Record]:
        vocab, columns = self.reader.vocab, self.columns
        found = [
            each for path in self.paths(setting) for each in read_records(path, vocab, columns)
        ]
        for record in found:
            require_annotation(record)
        return found


def _is_named(path: Path, setting: Path) -> bool:
    endings = (*SUFFIXES, ".zip", *(f"{each}.gz" for each in SUFFIXES)) * (not setting.suffix)
    ending = path.name.removeprefix(setting.name).lower()
    return path == setting or (path.parent == setting.parent and ending in endings)


def _declare(record: Record, labels: list[str]) -> Record:
    if record.doc is not None:
        declare_labels([record.doc], labels)
    return replace(record, labels=labels)

"""A project folder: where everything lies, and how its data is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from spacy.language import Language
from spacy.tokens import Doc

from ..annotation.decisions import Decisions
from ..annotation.ledger import Ledger
from ..annotation.rounds import Round, read_rounds
from ..corpus.alignment import make_doc
from ..corpus.files import File
from ..corpus.private import private
from ..corpus.readers import declare_found, read_raw, read_records, require_annotation
from ..corpus.records import Record
from ..corpus.tables import Columns
from ..corpus.terms import Terms, read_terms
from ..errors import Busy, SupercdError
from .models import Models
from .pipelines import Pipelines
from .settings import Settings


class Project:
    """Files are read on each call, as people edit them while `watch` runs."""

    def __init__(self, folder: Path, **overrides: Any) -> None:
        self.folder = folder
        self.settings = Settings.load(folder, overrides)
        self.pool_path = folder / "pool"
        self.rounds_path = folder / "rounds"
        self.pipelines = Pipelines(folder, self.settings.base)
        self.models = Models(folder / "training", self.pipelines)
        self._columns = Columns(self.settings.text_column, self.settings.id_column)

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
        siblings = sorted(path.parent.iterdir()) if path.parent.is_dir() and not path.suffix else []
        named = [
            each for each in siblings if each.stem.removesuffix(Path(each.stem).suffix) == path.name
        ]
        return [each for each in named if not each.name.endswith(("~", ".bak"))] or [path]

    def seeds(self) -> list[Record]:
        """The examples that the user started from. They say nothing of a label that they lack."""
        return declare_found(self._annotated(self.settings.seeds))

    def test_file(self) -> list[Record]:
        """The user's own test set, or nothing."""
        if not self.settings.test:
            return []
        if not (records := self._annotated(self.settings.test)):
            raise SupercdError(f"{self.folder / self.settings.test}: the test set is empty")
        return declare_found(records)

    def texts(self) -> Iterator[Record]:
        """The raw texts."""
        whole = self.settings.unit == "document"
        for path in self.paths(self.settings.texts):
            yield from read_raw(path, self._columns, whole_files=whole)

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

    def label(self, typed: str) -> str:
        """The label in force that a user means."""
        labels = self.labels()
        meant = [each for each in labels if each.casefold() == typed.strip().casefold()]
        if typed not in labels and len(meant) != 1:
            raise SupercdError(f"There is no label {typed!r}. The labels are {labels}.")
        return typed if typed in labels else meant[0]

    def docs(self, records: list[Record]) -> list[Doc]:
        """Tokenise records."""
        return [make_doc(record, self.reader) for record in records]

    def check_output(self, path: Path) -> None:
        """Refuse to write over what cannot be recomputed, or to where it would be read again."""
        settings = filter(None, (self.settings.seeds, self.settings.test, self.settings.texts))
        inputs = [self.rounds_path, *(self.folder / each for each in settings)]
        target = path.resolve()
        for each in inputs:
            if target.is_relative_to(each.resolve()) or target.with_suffix("") == each.resolve():
                raise SupercdError(f"{path}: the project reads {each}. Write to exports/.")

    def _annotated(self, setting: str) -> list[Record]:
        vocab, columns = self.reader.vocab, self._columns
        found = [
            each for path in self.paths(setting) for each in read_records(path, vocab, columns)
        ]
        for record in found:
            require_annotation(record)
        return found

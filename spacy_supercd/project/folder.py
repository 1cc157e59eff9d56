"""A project folder: its settings, its data and its trained pipeline."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import spacy
from confection import Config, ConfigValidationError
from filelock import FileLock, Timeout
from spacy.language import Language
from spacy.tokens import Doc

from ..annotation.rounds import Round, read_rounds
from ..components.retriever import SuperpositionRetriever
from ..corpus.alignment import make_doc
from ..corpus.gold import declare_labels, label_set
from ..corpus.readers import read_docs
from ..errors import SupercdError
from .settings import Settings


class Project:
    """Where everything of a project lies, and how it is read."""

    def __init__(self, folder: Path, **overrides: Any) -> None:
        self.folder = folder
        self.settings = Settings.load(folder, overrides)
        self.config_path = folder / "configs" / "default.cfg"
        self.pool_path = folder / "pool"
        self.rounds_path = folder / "rounds"
        self.model_path = folder / "training" / "model"
        self.scores_path = folder / "training" / "scores.json"

    @contextmanager
    def locked(self) -> Iterator["Project"]:
        """Keep other commands out, as two at once could each overwrite the other's answers."""
        lock = FileLock(self.folder / ".supercd.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise SupercdError("Another supercd command is running in this project.") from None
        try:
            yield self
        finally:
            lock.release()

    @cached_property
    def config(self) -> Config:
        """The pipeline's config."""
        with self._config_errors():
            return spacy.util.load_config(self.config_path)

    def new_pipeline(self) -> Language:
        """An untrained pipeline."""
        with self._config_errors():
            return spacy.util.load_model_from_config(self.config, auto_fill=True)

    @cached_property
    def reader(self) -> Language:
        """An untrained pipeline, for its tokenizer."""
        return self.new_pipeline()

    @cached_property
    def seeds(self) -> list[Doc]:
        """The examples that the user started from."""
        path = self.folder / self.settings.seeds
        docs = list(read_docs(path, self.reader, annotated=True))
        if not label_set(docs):
            raise SupercdError(
                f"{path}: no labelled span. Write about five lines a label, such as\n"
                '{"text": "She left Inderkum High.", "spans": [[9, 22, "SCHOOL"]]}'
            )
        declare_labels(docs)  # they say nothing of a label that was added in Doccano
        return docs

    @cached_property
    def test_docs(self) -> list[Doc]:
        """The test set, or nothing."""
        if not self.settings.test:
            return []
        path = self.folder / self.settings.test
        docs = list(read_docs(path, self.reader, annotated=True))
        if not docs:
            raise SupercdError(f"{path}: the test set is empty")
        return docs

    def rounds(self) -> list[Round]:
        """The rounds so far."""
        return read_rounds(self.rounds_path)

    def examples(self) -> list[Doc]:
        """The seeds and every annotated text."""
        records = (record for each in self.rounds() for record in each.records())
        return [*self.seeds, *(make_doc(record, self.reader) for record in records)]

    def labels(self) -> list[str]:
        """The labels now in force."""
        answers = (task.answer for each in self.rounds() for task in each.tasks if task.answer)
        marked = {span.label for answer in answers for span in answer.spans}
        return sorted(marked.union(label_set(self.seeds)))

    @property
    def starter(self) -> str:
        """The starter of both components: "auto" or a folder."""
        return self.config.get("paths", {}).get("starter") or "auto"

    def retriever(self, nlp: Language) -> SuperpositionRetriever:
        """A retriever that consults a pipeline, and stays out of it."""
        config = {"starter": self.starter}
        return nlp.create_pipe("superposition_retriever", config=config)  # type: ignore[return-value]

    def model_info(self) -> dict[str, Any]:
        """What the saved pipeline was trained on; empty if there is no whole one."""
        path = self.model_path / "meta.json"
        try:
            return json.loads(path.read_bytes())["supercd"]
        except (FileNotFoundError, ValueError, KeyError):
            return {}

    def require_model(self) -> dict[str, Any]:
        """The same, for a step that cannot do without a pipeline."""
        if not (info := self.model_info()):
            raise SupercdError("There is no trained pipeline yet. Run `spacy project run train`.")
        return info

    def save_model(self, nlp: Language) -> None:
        """Replace the pipeline so that a crash leaves a whole one or none, never a mixture."""
        draft, old = (self.model_path.with_name(name) for name in (".draft", ".old"))
        for leftover in (draft, old):
            shutil.rmtree(leftover, ignore_errors=True)
        draft.parent.mkdir(exist_ok=True)
        # A vocab holds every word that it has seen, and a pipeline is made to be shared.
        nlp.to_disk(draft, exclude=["vocab"])
        self.new_pipeline().vocab.to_disk(draft / "vocab")
        if self.model_path.exists():
            self.model_path.rename(old)
        draft.rename(self.model_path)
        shutil.rmtree(old, ignore_errors=True)

    @contextmanager
    def _config_errors(self) -> Iterator[None]:
        try:
            yield
        except (ConfigValidationError, ValueError, ImportError, OSError) as error:
            raise SupercdError(f"{self.config_path}: {str(error).strip()}") from None

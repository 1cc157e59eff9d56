"""Make a project's pipelines from its config, and from the base pipeline if it has one."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import spacy
from confection import Config, ConfigValidationError
from spacy.language import Language

from ..components.retriever import SuperpositionRetriever
from ..errors import SupercdError
from ..models.starter import Starter


class Pipelines:
    """Only a package holds the base's components. Training needs just its tokenizer."""

    def __init__(self, folder: Path, base: str) -> None:
        self.config_path = folder / "configs" / "default.cfg"
        self.base = str(folder / base) if base and (folder / base).exists() else base
        self._retriever: Any = None

    @cached_property
    def config(self) -> Config:
        """The config of the recogniser."""
        with self._config_errors():
            return spacy.util.load_config(self.config_path)

    def new(self, config: Config | None = None) -> Language:
        """An untrained pipeline."""
        config = config or self.config
        with self._config_errors():
            nlp = spacy.util.load_model_from_config(config, auto_fill=True)
        if self.base:
            nlp.tokenizer.from_bytes(self._tokenizer)  # type: ignore[union-attr]
        return nlp

    @cached_property
    def starter(self) -> Starter:
        """The starter of both components."""
        return Starter.find(self._starter_name, self.config["nlp"]["lang"])

    def retriever(self, nlp: Language) -> SuperpositionRetriever:
        """A retriever that consults a pipeline, and stays out of it. Its encoder loads once."""
        if self._retriever is None:
            own = self.config.interpolate().get("retriever", {})
            with self._config_errors():
                config = {"starter": self._starter_name, **own}
                self._retriever = nlp.create_pipe("superposition_retriever", config=config)
        self._retriever.nlp = nlp
        return self._retriever

    @property
    def _starter_name(self) -> str:
        return self.config.get("paths", {}).get("starter") or "auto"

    @cached_property
    def _tokenizer(self) -> bytes:
        bare = load_pipeline(self.base, config={"nlp": {"pipeline": [], "disabled": []}})
        return bare.tokenizer.to_bytes(exclude=["vocab"])  # type: ignore[union-attr]

    @contextmanager
    def _config_errors(self) -> Iterator[None]:
        try:
            yield
        except (ConfigValidationError, ValueError, ImportError, OSError) as error:
            raise SupercdError(f"{self.config_path}: {str(error).strip()}") from None


def use_gpu(gpu_id: int | None) -> None:
    """As spaCy's `--gpu-id` does: -1 is the CPU."""
    try:
        if gpu_id is not None and gpu_id >= 0:
            spacy.require_gpu(gpu_id)
    except ValueError as error:
        raise SupercdError(f"Cannot use GPU {gpu_id}: {error}") from None


def load_pipeline(name: str, **options: Any) -> Language:
    """Load a pipeline by its package's name or its folder."""
    try:
        return spacy.load(name, **options)
    except (OSError, ValueError, ImportError) as error:
        raise SupercdError(f"Cannot load the pipeline {name}: {error}") from None

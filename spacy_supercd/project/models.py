"""The pipeline in service, and every earlier model at some megabytes each."""

import json
import shutil
from pathlib import Path
from typing import Any, Literal

import spacy
from pydantic import BaseModel
from spacy.language import Language
from thinc.api import Model

from ..corpus.private import forget_words
from ..errors import SupercdError
from ..models.encoder import loading_weights
from ..training.fit import find_component
from ..util import digest, read_model, write_atomically
from .pipelines import Pipelines


class Kept(BaseModel):
    """A model that was trained. Like its pipeline, this holds none of the user's text."""

    format: Literal[1] = 1
    number: int
    data: str  # a hash of the annotations, the config and the starter
    round: int  # the last one that it learnt from; 0: the seeds alone
    learnt: list[str]  # the key of each text that it learnt from
    encoder: str  # a hash of what its encoder's weights came from
    settings: dict[str, Any]  # the component's own
    scores: dict[str, Any] = {}  # on the test set, when it was last evaluated

    @property
    def texts(self) -> int:
        """How many it learnt from."""
        return len(self.learnt)

    @property
    def title(self) -> str:
        """Such as "Model 3 (round 2, 75 texts)"."""
        learnt = f"round {self.round}" if self.round else "seeds"
        return f"Model {self.number} ({learnt}, {self.texts:,} texts)"


class Models:
    """`model/` is a whole pipeline. `history/` has each span model, and encoders that left it."""

    def __init__(self, folder: Path, pipelines: Pipelines) -> None:
        self.path = folder / "model"
        self.history_path = folder / "history"
        self._draft, self._old = folder / ".draft", folder / ".old"
        self._pipelines = pipelines
        self._loaded: dict[int, Language] = {}

    def history(self) -> list[Kept]:
        """All the models, oldest first."""
        found = (read_model(path, Kept) for path in self.history_path.glob("*/model.json"))
        return sorted(found, key=lambda each: each.number)

    def folder(self, kept: Kept) -> Path:
        """Where a model is kept."""
        return self.history_path / f"{kept.number:03}"

    def in_service(self) -> Kept | None:
        """The model that `model/` holds."""
        meta = self._meta()
        return next((k for k in self.history() if (k.number, k.data) == meta.get("model")), None)

    def require(self) -> Kept:
        """The same, for a step that cannot do without one."""
        if not (kept := self.in_service()):
            raise SupercdError("There is no trained pipeline yet. Run `spacy project run train`.")
        return kept

    def serves(self, data: str) -> bool:
        """Whether the model in service was trained on, or rolled back to with, this data."""
        return self.in_service() is not None and self._meta()["serves"] == data

    def load(self, kept: Kept | None = None) -> Language:
        """The pipeline in service, or that of an earlier model."""
        current = self.require()
        if current.number not in self._loaded:
            self._loaded = {current.number: spacy.load(self.path)}
        if kept is None or kept.number == current.number:
            return self._loaded[current.number]
        nlp = self._pipelines.new(spacy.util.load_config(self.folder(kept) / "config.cfg"))
        ner = find_component(nlp, None)
        if kept.encoder == current.encoder:
            ner.model.layers[0] = encoder = _encoder(self.load())
            ner.model.set_ref("tok2vec", encoder)
        else:
            with loading_weights(encoder := _encoder(nlp)):
                encoder.from_disk(self._encoder_path(kept))
        ner.model.layers[1].from_disk(self.folder(kept) / "spans.bin")
        ner.cfg.update(kept.settings)
        return nlp

    def can_load(self, kept: Kept) -> bool:
        """False if its encoder went with a `model/` that the user deleted."""
        current = self.in_service()
        return bool(
            current and (kept.encoder == current.encoder or self._encoder_path(kept).exists())
        )

    def to_refit(self) -> Language:
        """A pipeline to train afresh: the one in memory if it will do, as its encoder is loaded."""
        new = self._pipelines.new()
        loaded, self._loaded = list(self._loaded.values()), {}
        same = (each for each in loaded if _model_config(each) == _model_config(new))
        return next(same, new)

    def add(self, nlp: Language, *, data: str, round: int, learnt: list[str]) -> Kept:
        """Keep a new model, and put it in service."""
        ner, encoder = find_component(nlp, None), _encoder(nlp)
        kept = Kept(
            number=max((each.number for each in self.history()), default=0) + 1,
            data=data,
            round=round,
            learnt=learnt,
            encoder=digest(encoder.attrs.get("source") or encoder.to_bytes()),
            settings=ner.cfg,
        )
        write_atomically(self.folder(kept) / "spans.bin", ner.model.layers[1].to_bytes())
        write_atomically(self.folder(kept) / "config.cfg", nlp.config.to_str())
        self.update(kept)
        self.serve(kept, nlp, data)
        return kept

    def update(self, kept: Kept) -> None:
        """Write what is known of a model."""
        write_atomically(self.folder(kept) / "model.json", kept.model_dump_json(indent=1))

    def serve(self, kept: Kept, nlp: Language, data: str) -> None:
        """Replace the pipeline in service. It stays until `data` changes."""
        current = self.in_service()
        if current and current.encoder != kept.encoder:
            write_atomically(self._encoder_path(current), _encoder(self.load()).to_bytes())
        self.recover()
        nlp.meta["supercd"] = {"model": [kept.number, kept.data], "serves": data}
        try:
            forget_words(nlp).to_disk(self._draft)
            if self.path.exists():
                self.path.rename(self._old)
            self._draft.rename(self.path)
        finally:
            self.recover()
        self._encoder_path(kept).unlink(missing_ok=True)
        self._loaded = {kept.number: nlp}

    def recover(self) -> None:
        """Clear up after a `serve` that was cut off, leaving the old pipeline or the new one."""
        if self._old.exists() and not self.path.exists():
            self._old.rename(self.path)
        for leftover in (self._draft, self._old):
            shutil.rmtree(leftover, ignore_errors=True)

    def _meta(self) -> dict[str, Any]:
        try:
            meta = json.loads((self.path / "meta.json").read_bytes())["supercd"]
        except (FileNotFoundError, ValueError, KeyError):
            return {}
        return meta | {"model": tuple(meta.get("model", ()))}

    def _encoder_path(self, kept: Kept) -> Path:
        return self.history_path / f"encoder-{kept.encoder}.bin"


def _encoder(nlp: Language) -> Model:
    return find_component(nlp, None).model.layers[0]


def _model_config(nlp: Language) -> tuple:
    config = nlp.config.interpolate()
    return config["nlp"], config["components"]

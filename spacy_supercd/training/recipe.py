"""The config file that says how to make a starter."""

from pathlib import Path
from typing import Any

from confection import ConfigValidationError
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)
from spacy.util import dot_to_dict, load_config

from ..errors import SupercdError, explain
from ..models.span_model import SpanSizes


class Section(BaseModel):
    """A section in which a misspelt setting is an error."""

    model_config = ConfigDict(extra="forbid")


class EncoderSettings(Section):
    """The Hugging Face model, and its adapter."""

    name: str
    revision: str | None = None
    layers: PositiveInt = 8
    rank: PositiveInt = 16
    first_adapted_layer: int = 2


class CorpusSettings(Section):
    """One source corpus. It has its own types, whatever they are called."""

    files: list[Path] = Field(min_length=1)
    sentences: NonNegativeInt | None = None  # how many teach the span model; None: all
    skip: NonNegativeInt = 0  # how many an earlier run with the same seed drew
    concept_sentences: NonNegativeInt = 2000  # how many teach the concept model
    detector: str = "mentions"  # corpora that mark the same kind of mention share one
    partial: bool = False  # each file leaves the mentions of other types unmarked
    concepts: str | None = None  # a label map or "wordnet"; None: each label is a concept
    hearst: bool = False  # ask the language model for narrower concepts; it only knows names


class TrainingSettings(Section):
    """The schedule."""

    start: Path | None = None  # a starter to go on from
    seed: int = 0
    epochs: PositiveInt = 1
    batch_pieces: PositiveInt = 320
    adapter_rate: PositiveFloat = 7e-4
    span_rate: PositiveFloat = 1e-3
    checkpoint_every: PositiveInt = 100
    holdout: list[Path] = []  # a sentence that shares eight words with these is never drawn


class ConceptSettings(Section):
    """The concept extractor and the query encoder."""

    wordnet: Path = Path("/usr/share/wordnet")  # read only if a corpus has `concepts`
    language_model: str = "FacebookAI/roberta-base"  # loaded only if a corpus has `hearst`
    min_mentions: PositiveInt = 4  # a concept with fewer is folded into its parent
    steps: PositiveInt = 3000


class Recipe(Section):
    """Everything that decides a starter."""

    paths: dict[str, Any] = Field({}, exclude=True)  # free names, for interpolation
    encoder: EncoderSettings
    corpora: dict[str, CorpusSettings] = Field(min_length=1)
    spans: SpanSizes = SpanSizes()
    concepts: ConceptSettings = ConceptSettings()
    training: TrainingSettings = TrainingSettings()

    @classmethod
    def load(cls, path: Path, overrides: dict[str, Any]) -> "Recipe":
        """Read a recipe, with overrides such as `{"paths.data": "corpora"}`."""
        try:
            # spaCy's own overrides need their section to be in the file.
            return cls(**load_config(path).merge(dot_to_dict(overrides)).interpolate())
        except ValidationError as error:
            raise SupercdError(f"{path}: {explain(error)}") from None
        except ConfigValidationError as error:
            raise SupercdError(f"{path}: {error}") from None

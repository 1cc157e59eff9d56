"""A starter: the few megabytes of pre-trained weights that make five examples enough."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from ..errors import SupercdError, explain
from ..taxonomy.concepts import Concept, Taxonomy
from ..util import RESOURCES, digest, write_atomically
from .adapter import merge_adapter
from .concept_model import ConceptModel
from .span_model import SpanModel, SpanSizes
from .transformer import Transformer
from .type_model import TypeModel, TypeSpace

MANIFEST = "starter.json"
WEIGHTS = "weights.safetensors"
PARTS = ("adapter", "spans", "space", "known", "concepts")

Weights = Mapping[str, Tensor]


class Manifest(BaseModel):
    """What a starter's weights were trained on top of, and their shapes."""

    format: Literal[1] = 1
    encoder: str
    revision: str | None
    layers: int
    width: int
    sizes: SpanSizes
    detectors: list[str]
    concepts: list[Concept]


class Starter:
    """A folder with an encoder's adapter, a span model, a type space and a concept model."""

    def __init__(self, folder: Path) -> None:
        try:
            self.manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
            weights = (folder / WEIGHTS).read_bytes()
            self._weights = load(weights)
        except (OSError, SafetensorError) as error:
            raise SupercdError(f"{folder}: not a folder from `supercd pretrain`: {error}") from None
        except ValidationError as error:
            raise SupercdError(f"{folder / MANIFEST}: {explain(error)}") from None
        self.fingerprint = digest(weights)

    @classmethod
    def find(cls, name: str | Path, lang: str | None) -> "Starter":
        """Open a folder or, for "auto", the English starter or else the multilingual one."""
        shipped = RESOURCES / "starters" / ("en" if lang == "en" else "xx")
        return cls(shipped if name == "auto" else Path(name))

    @classmethod
    def create(cls, folder: Path, manifest: Manifest, **parts: Weights) -> "Starter":
        """Save some of the `PARTS` in half precision, less the span model's own types."""
        weights = {
            f"{part}.{name}": weight.cpu().half().contiguous()
            for part, state in parts.items()
            for name, weight in state.items()
            if not name.startswith("types.")
        }
        write_atomically(folder / WEIGHTS, save(weights))
        write_atomically(folder / MANIFEST, manifest.model_dump_json() + "\n")
        return cls(folder)

    def derive(
        self, folder: Path, spans: SpanModel, detectors: list[str], known: Weights
    ) -> "Starter":
        """Save a copy with another span model, and the types that this one was trained on."""
        manifest = self.manifest.model_copy(update={"sizes": spans.sizes, "detectors": detectors})
        parts = {name: self.part(name) for name in PARTS}
        return self.create(
            folder, manifest, **parts | {"spans": spans.state_dict(), "known": known}
        )

    @cached_property
    def encoder_fingerprint(self) -> str:
        """The same for all starters that give the same word vectors."""
        base = self.manifest.model_dump_json(include={"encoder", "revision", "layers"})
        return digest(base.encode() + save(dict(self.part("adapter"))))

    @cached_property
    def taxonomy(self) -> Taxonomy:
        """The concepts that the concept model knows."""
        return Taxonomy(self.manifest.concepts)

    def transformer(self) -> Transformer:
        """The encoder, with the adapter merged in."""
        manifest = self.manifest
        transformer = Transformer.download(manifest.encoder, manifest.layers, manifest.revision)
        merge_adapter(transformer.network, self.part("adapter"))
        return transformer

    def span_model(self) -> SpanModel:
        """The span model, with all its detectors and no types."""
        manifest = self.manifest
        model = SpanModel(manifest.width, manifest.sizes, detectors=len(manifest.detectors))
        model.load_state_dict(self.part("spans"))
        return model

    def type_model(self, types: int) -> TypeModel:
        """An untrained classifier in the starter's type space."""
        space = TypeSpace(self.manifest.width)
        space.load_state_dict(self.part("space"))
        return TypeModel(space, types, self.part("known").get("weight"))

    def concept_model(self) -> ConceptModel:
        """The concept extractor and the dual encoder, frozen."""
        model = ConceptModel(self.manifest.width, len(self.manifest.concepts))
        model.load_state_dict(self.part("concepts"))
        return model.eval().requires_grad_(False)

    def part(self, name: str) -> Weights:
        """The weights of one of the `PARTS`."""
        return {
            key.removeprefix(f"{name}."): weight.to(torch.float32)
            for key, weight in self._weights.items()
            if key.startswith(f"{name}.")
        }

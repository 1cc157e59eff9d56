"""A starter: the few megabytes of pre-trained weights that make five examples enough."""

from functools import cached_property
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from ..errors import SupercdError, explain
from ..taxonomy.concepts import Concept, Taxonomy
from ..util import RESOURCES, digest, write_atomically
from .adapter import merge_adapter
from .concept_model import ConceptModel
from .span_model import SpanModel, SpanSizes
from .transformer import Transformer

MANIFEST = "starter.json"
WEIGHTS = "weights.safetensors"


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
    """A folder with an encoder's adapter, a span model and a concept model."""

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
    def find(cls, name: str, lang: str | None) -> "Starter":
        """Open a folder or, for "auto", the English starter or else the multilingual one."""
        shipped = RESOURCES / "starters" / ("en" if lang == "en" else "xx")
        return cls(shipped if name == "auto" else Path(name))

    @classmethod
    def create(
        cls,
        folder: Path,
        manifest: Manifest,
        *,
        adapter: nn.Module,
        spans: SpanModel,
        concepts: ConceptModel,
    ) -> "Starter":
        """Save trained modules in half precision, without the source corpora's types."""
        modules = nn.ModuleDict({"adapter": adapter, "spans": spans, "concepts": concepts})
        weights = {name: weight.half() for name, weight in modules.state_dict().items()}
        for name in ("spans.types.weight", "spans.types.bias"):
            weights[name] = weights[name][:1].zero_()
        write_atomically(folder / WEIGHTS, save(weights))
        write_atomically(folder / MANIFEST, manifest.model_dump_json() + "\n")
        return cls(folder)

    @cached_property
    def taxonomy(self) -> Taxonomy:
        """The concepts that the concept model knows."""
        return Taxonomy(self.manifest.concepts)

    def transformer(self) -> Transformer:
        """The encoder, with the adapter merged in."""
        manifest = self.manifest
        transformer = Transformer.download(manifest.encoder, manifest.layers, manifest.revision)
        merge_adapter(transformer.network, self._part("adapter"))
        return transformer

    def span_model(self) -> SpanModel:
        """The span model, with all its detectors and no type but "another mention"."""
        manifest = self.manifest
        model = SpanModel(
            manifest.width, manifest.sizes, detectors=len(manifest.detectors), types=1
        )
        model.load_state_dict(self._part("spans"))
        return model

    def concept_model(self) -> ConceptModel:
        """The concept extractor and the dual encoder, frozen."""
        model = ConceptModel(self.manifest.width, len(self.manifest.concepts))
        model.load_state_dict(self._part("concepts"))
        return model.eval().requires_grad_(False)

    def _part(self, name: str) -> dict[str, Tensor]:
        return {
            key.removeprefix(f"{name}."): weight.to(torch.float32)
            for key, weight in self._weights.items()
            if key.startswith(f"{name}.")
        }

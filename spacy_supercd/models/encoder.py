"""A frozen transformer as a Thinc layer, stored by spacy-transformers."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import uuid4

import numpy
import torch
from spacy.tokens import Doc
from thinc.api import Model, get_torch_default_device
from thinc.types import Floats2d

from .layout import Layout
from .transformer import Transformer

Encoder = Model[list[Doc], list[Floats2d]]

CACHE_TOKENS = 600_000  # 1.8 GB at 768 floats each


class FeatureCache:
    """The vectors of the training texts, which never change. Thinc saves no such object."""

    def __init__(self) -> None:
        self.vectors: dict[tuple[str, ...], numpy.ndarray] = {}
        self.tokens = 0

    def add(self, key: tuple[str, ...], vectors: numpy.ndarray) -> None:
        """Keep a text's vectors while there is room."""
        if self.tokens + len(key) <= CACHE_TOKENS:
            self.vectors[key] = vectors
            self.tokens += len(key)


_shared: ContextVar[dict[str, FeatureCache] | None] = ContextVar("features", default=None)


@contextmanager
def reuse_features() -> Iterator[None]:
    """Within this, each text is encoded once, however many pipelines are fitted and run on it."""
    token = _shared.set(defaultdict(FeatureCache))
    try:
        yield
    finally:
        _shared.reset(token)


def build_encoder(name: str, layers: int = 8) -> Encoder:
    """`spacy-supercd.Encoder.v1`: the lower layers of a Hugging Face model, frozen."""
    from spacy_transformers.layers import TransformerModel

    return Model(
        "supercd-encoder",
        _forward,
        init=_init,
        layers=[TransformerModel(name, get_spans=list)],  # it only holds and saves the weights
        dims={"nO": None},
        attrs={"name": name, "layers": layers, "source": None, "cache": FeatureCache()},
    )


def load_transformer(encoder: Encoder, source: str, load: Callable[[], Transformer]) -> None:
    """Give the layer the weights that `source` names, unless it has them."""
    from spacy_transformers.data_classes import HFObjects

    if encoder.attrs["source"] != source:
        with torch.random.fork_rng():  # loading draws numbers, and happens in only some fits
            transformer = load()
        transformer.network.to(get_torch_default_device())
        transformer.for_inference()
        holder = encoder.layers[0]
        holder.attrs["has_transformer"] = False
        holder.attrs["set_transformer"](
            holder, HFObjects(transformer.tokenizer, transformer.network, b"")
        )
        encoder.set_dim("nO", transformer.width, force=True)
        encoder.attrs.update(source=source, cache=FeatureCache())


def get_transformer(encoder: Encoder) -> Transformer:
    """The layer's tokenizer and network, ready to run."""
    holder: Any = encoder.layers[0]
    transformer = Transformer(holder.tokenizer, holder.transformer)
    # spacy-transformers leaves it in training mode after loading.
    return transformer.for_inference() if transformer.network.training else transformer


def mark_changed(encoder: Encoder) -> None:
    """Note that the weights are no longer their source's, so no cached vector is theirs."""
    encoder.attrs.update(source=f"tuned {uuid4()}", cache=FeatureCache())


def is_frozen(layer: Model) -> bool:
    """Whether a layer is one of these, which learn nothing."""
    return isinstance(layer.attrs.get("cache"), FeatureCache)


def forget_features(model: Model) -> None:
    """Drop the training texts' vectors from every encoder within a model."""
    for layer in model.walk():
        if is_frozen(layer):
            layer.attrs["cache"] = FeatureCache()


def _init(encoder: Encoder, X: Any = None, Y: Any = None) -> None:
    name, layers = encoder.attrs["name"], encoder.attrs["layers"]
    load_transformer(encoder, f"{name}:{layers}", lambda: Transformer.download(name, layers))


def _forward(encoder: Encoder, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    shared = _shared.get()
    cache = encoder.attrs["cache"] if shared is None else shared[encoder.attrs["source"]]
    keys = [tuple(token.text for token in doc) for doc in docs]
    new = {key: doc for key, doc in zip(keys, docs, strict=True) if key not in cache.vectors}
    found = dict(zip(new, _encode(encoder, list(new.values())), strict=True))
    if is_train or shared is not None:
        for key, vectors in found.items():
            cache.add(key, vectors)
    outputs: list[Any] = [found[key] if key in found else cache.vectors[key] for key in keys]
    return [encoder.ops.asarray2f(each) for each in outputs], lambda d_outputs: []


@torch.no_grad()
def _encode(encoder: Encoder, docs: list[Doc]) -> list[Any]:
    layout = Layout(docs, max_words=None)  # the transformer has overlapping windows of its own
    return layout.scatter(get_transformer(encoder).encode(layout.sentences).cpu().numpy())

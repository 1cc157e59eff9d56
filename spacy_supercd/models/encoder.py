"""A frozen transformer as a Thinc layer, stored by spacy-transformers."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy
import torch
from spacy.tokens import Doc
from thinc.api import Model, get_torch_default_device
from thinc.types import Floats2d

from .layout import Layout
from .transformer import Transformer

Encoder = Model[list[Doc], list[Floats2d]]

CACHE_TOKENS = 400_000  # 1.2 GB at 768 floats each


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
    cache: FeatureCache = encoder.attrs["cache"]
    keys = [tuple(token.text for token in doc) for doc in docs]
    new = {key: doc for key, doc in zip(keys, docs, strict=True) if key not in cache.vectors}
    found = dict(zip(new, _encode(encoder, list(new.values())), strict=True))
    if is_train:
        for key, vectors in found.items():
            cache.add(key, vectors)
    outputs: list[Any] = [found[key] if key in found else cache.vectors[key] for key in keys]
    return [encoder.ops.asarray2f(each) for each in outputs], lambda d_outputs: []


def _encode(encoder: Encoder, docs: list[Doc]) -> Iterable[numpy.ndarray]:
    """Yield each Doc's vectors, shape [tokens, width]. Whitespace tokens get zeros."""
    holder: Any = encoder.layers[0]
    transformer = Transformer(holder.tokenizer, holder.transformer)
    if transformer.network.training:  # as spacy-transformers leaves it after loading
        transformer.for_inference()
    layout = Layout(docs, max_words=None)  # the transformer has overlapping windows of its own
    with torch.no_grad():
        words = transformer.encode(layout.sentences).cpu().numpy()
    for number, doc in enumerate(docs):
        tokens = numpy.zeros((len(doc), transformer.width), dtype="float32")
        tokens[layout.tokens[number]] = words[layout.rows(number)]
        yield tokens

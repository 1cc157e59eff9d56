"""A frozen transformer as a Thinc layer, stored by spacy-transformers."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, cast, get_args
from uuid import uuid4
from weakref import WeakValueDictionary

import torch
from spacy.tokens import Doc
from thinc.api import Model, get_torch_default_device
from thinc.types import Floats2d
from torch.overrides import TorchFunctionMode

from ..errors import SupercdError
from .layout import Layout
from .threads import exclusive, own_randomness
from .transformer import Precision, Transformer, has_bfloat16

Encoder = Model[list[Doc], list[Floats2d]]

FROM_CONFIG = {"starter", "sizes", "name", "layers"}  # attrs, which Thinc saves all the same
CACHE_TOKENS = 600_000  # 1.8 GB at 768 floats each


class FeatureCache:
    """The vectors of texts that will be needed again."""

    def __init__(self) -> None:
        self.vectors: dict[tuple[int, ...], Floats2d] = {}
        self.tokens = 0

    def add(self, key: tuple[int, ...], vectors: Floats2d) -> None:
        """Keep a text's vectors while there is room."""
        if self.tokens + len(key) <= CACHE_TOKENS:
            self.vectors[key] = vectors
            self.tokens += len(key)


@dataclass
class Runtime:
    """How a layer runs in this process. Thinc saves no such object."""

    precision: Precision = "auto"
    transformer: Transformer | None = None
    cache: FeatureCache = field(default_factory=FeatureCache)  # of the training texts


# Layers with the same weights, such as a recogniser's and a retriever's, share one copy.
_running: WeakValueDictionary[tuple, Transformer] = WeakValueDictionary()
_shared: ContextVar[dict[tuple, FeatureCache] | None] = ContextVar("features", default=None)


@contextmanager
def reuse_features() -> Iterator[None]:
    """Within this, each text is encoded once, however many pipelines are fitted and run on it."""
    token = _shared.set(defaultdict(FeatureCache) if (outer := _shared.get()) is None else outer)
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
        attrs={"name": name, "layers": layers, "source": None, "dtype": None, "runtime": Runtime()},
    )


def load_transformer(encoder: Encoder, source: str, load: Callable[[], Transformer]) -> None:
    """Give the layer the weights that `source` names, unless it has them."""
    if encoder.attrs["source"] != source:
        if (transformer := _running.get(_identity(encoder, source))) is None:
            with own_randomness():  # loading draws numbers, and happens in only some fits
                transformer = load().for_inference(encoder.attrs["runtime"].precision)
        _hold(encoder, source, transformer)


def replace_weights(encoder: Encoder, tuned: Transformer) -> None:
    """Give the layer weights that no other has, so no cached vector is theirs."""
    _hold(encoder, f"tuned {uuid4()}", tuned.for_inference(encoder.attrs["runtime"].precision))


def get_transformer(encoder: Encoder) -> Transformer:
    """The layer's tokenizer and network, ready to run."""
    holder, runtime = cast(Any, encoder.layers[0]), encoder.attrs["runtime"]
    with exclusive:
        if not runtime.transformer or runtime.transformer.network is not holder.transformer:
            loaded = Transformer(holder.tokenizer, holder.transformer)  # Thinc has read it
            loaded.for_inference(runtime.precision)
            source, saved_in = encoder.attrs["source"], encoder.attrs["dtype"]
            is_rounded = saved_in not in (str(torch.float32), str(loaded.network.dtype))
            _hold(encoder, f"{source} via {saved_in}" if is_rounded else source, loaded)
    return runtime.transformer


@contextmanager
def loading_weights(model: Model) -> Iterator[None]:
    """Let Thinc read a model within this. The config then wins over what was saved beside it."""
    encoders = [layer for layer in model.walk() if is_frozen(layer)]
    before = [(layer, dict(layer.attrs)) for layer in (model, *encoders)]
    with _NoRandomWeights() if encoders else nullcontext():
        yield
    for layer, attrs in before:
        layer.attrs.update({name: attrs[name] for name in attrs.keys() & FROM_CONFIG})
    for layer in encoders:
        if layer.attrs["source"]:
            get_transformer(layer)  # now, or saving again would take twice the room


class _NoRandomWeights(TorchFunctionMode):
    """spacy-transformers would spend a second on them. This holds in one thread alone."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function.__name__ in ("normal_", "uniform_", "kaiming_uniform_"):
            target = args[0] if args else kwargs["tensor"]
            if isinstance(target, torch.nn.Parameter):  # else a redraw would never end
                return target
        return function(*args, **kwargs or {})


def set_precision(model: Model, precision: str) -> None:
    """Choose how the encoders within a model will run, before they have weights."""
    if precision not in get_args(Precision):
        raise SupercdError(f"precision must be one of {get_args(Precision)}, not {precision!r}")
    for layer in filter(is_frozen, model.walk()):
        layer.attrs["runtime"].precision = precision


def is_frozen(layer: Model) -> bool:
    """Whether a layer is one of these, which learn nothing."""
    return isinstance(layer.attrs.get("runtime"), Runtime)


def allows_bfloat16(layer: Model) -> bool:
    """Whether what reads a layer's vectors may multiply in bfloat16, and is faster for it."""
    device = get_torch_default_device()
    is_rounded = is_frozen(layer) and layer.attrs["runtime"].precision != "float32"
    return is_rounded and device.type == "cpu" and has_bfloat16(device)


def forget_features(model: Model) -> None:
    """Drop the training texts' vectors from every encoder within a model."""
    for layer in filter(is_frozen, model.walk()):
        layer.attrs["runtime"].cache = FeatureCache()


def _identity(encoder: Encoder, source: str) -> tuple:
    """All that decides a layer's vectors."""
    return source, encoder.attrs["runtime"].precision, get_torch_default_device()


def _hold(encoder: Encoder, source: str, transformer: Transformer) -> None:
    from spacy_transformers.data_classes import HFObjects

    holder, runtime = encoder.layers[0], encoder.attrs["runtime"]
    holder.attrs["has_transformer"] = False
    holder.set_dim("nO", transformer.width, force=True)
    holder.attrs["set_transformer"](
        holder, HFObjects(transformer.tokenizer, transformer.network, b"")
    )
    encoder.set_dim("nO", transformer.width, force=True)
    encoder.attrs.update(source=source, dtype=str(transformer.network.dtype))
    runtime.transformer, runtime.cache = transformer, FeatureCache()
    _running[_identity(encoder, source)] = transformer


def _init(encoder: Encoder, X: Any = None, Y: Any = None) -> None:
    name, layers = encoder.attrs["name"], encoder.attrs["layers"]
    load_transformer(encoder, f"{name}:{layers}", lambda: Transformer.download(name, layers))


def _forward(encoder: Encoder, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    transformer, shared = get_transformer(encoder), _shared.get()
    own = encoder.attrs["runtime"].cache
    cache = own if shared is None else shared[_identity(encoder, encoder.attrs["source"])]
    keys = [tuple(doc.to_array("ORTH").tolist()) for doc in docs]
    new = {key: doc for key, doc in zip(keys, docs, strict=True) if key not in cache.vectors}
    found = dict(zip(new, _encode(transformer, list(new.values())), strict=True))
    if is_train or shared is not None:
        for key, vectors in found.items():
            cache.add(key, vectors)
    outputs = [found[key] if key in found else cache.vectors[key] for key in keys]
    return [encoder.ops.asarray2f(each) for each in outputs], lambda d_outputs: []


@torch.no_grad()
def _encode(transformer: Transformer, docs: list[Doc]) -> list[Floats2d]:
    layout = Layout(docs, max_words=None)  # the transformer has overlapping windows of its own
    return layout.scatter(transformer.encode(layout.sentences).cpu().numpy())

"""The span model behind Thinc, on top of any layer that gives token vectors."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, cast

import srsly
import torch
from safetensors.torch import load, save
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Model, PyTorchShim, PyTorchWrapper_v3, get_torch_default_device, xp2torch
from thinc.types import Floats2d, Floats3d
from torch import Tensor

from ..errors import SupercdError
from .encoder import Encoder, allows_bfloat16, build_encoder, is_frozen, load_transformer
from .layout import Layout
from .loss import Targets, span_loss
from .span_model import SpanModel, SpanSizes
from .starter import Starter
from .type_model import TypeModel, TypeSpace

# From a batch and the most words in a span, to logits of shape [words, max_width, 2 + labels]:
# "is a mention", each label, and "another mention". It is initialised with a `Sample`.
BSR = Model[tuple[Layout, int], Floats3d]


@dataclass(frozen=True)
class Sample:
    """The annotation of a first batch, and what is said about each label."""

    targets: Targets
    names: list[list[list[str]]]  # for each label, the words of its name and of any description


class Untrained(torch.nn.Module):
    """Holds the place of the span model, whose shape is unknown until there are labels."""


def get_span_model(model: BSR) -> SpanModel | Untrained:
    """The PyTorch module within the Thinc model."""
    return model.layers[1].shims[0]._model


def add_type(model: BSR) -> None:
    """Make room for one more label."""
    spans: Any = get_span_model(model)
    spans.types.grow()
    model.layers[1] = _wrap(spans)  # a new layer, as an optimizer remembers the old one's shapes


def listens(model: BSR) -> bool:
    """Whether its token vectors come from an earlier component."""
    return any("listener" in layer.name for layer in model.walk())


def build_starter_bsr(starter: str = "auto") -> BSR:
    """`spacy-supercd.StarterBSR.v1`: a starter's encoder and its pre-trained span model."""
    return _build(build_encoder(name=""), _init_from_starter, {"starter": starter})


def build_bsr(
    tok2vec: Encoder,
    hidden: int = SpanSizes.hidden,
    lstm: int = SpanSizes.lstm,
    biaffine: int = SpanSizes.biaffine,
    dropout: float = SpanSizes.dropout,
    recurrent: bool = SpanSizes.recurrent,
) -> BSR:
    """`spacy-supercd.BSR.v1`: an untrained span model over any token vectors."""
    if min(hidden, lstm, biaffine + 1) < 1 or not 0 <= dropout < 1:
        raise SupercdError(
            "BSR needs hidden and lstm of at least 1, biaffine of at least 0, "
            "and a dropout from 0 to below 1."
        )
    sizes = SpanSizes(hidden, lstm, biaffine, dropout, recurrent)
    return _build(tok2vec, _init_from_scratch, {"sizes": asdict(sizes)})


def _build(tok2vec: Encoder, init: Callable, attrs: dict[str, Any]) -> BSR:
    return Model(
        "bsr",
        _forward,
        init=init,
        layers=[tok2vec, _wrap(Untrained())],
        refs={"tok2vec": tok2vec},
        attrs=attrs,
    )


def _wrap(spans: SpanModel | Untrained) -> Model:
    return PyTorchWrapper_v3(spans, serialize_model=_to_bytes, deserialize_model=_from_bytes)


def _forward(model: BSR, X: tuple[Layout, int], is_train: bool) -> tuple[Floats3d, Callable]:
    layout, max_width = X
    words, backprop_words = _word_vectors(model, layout, is_train)
    # Thinc asks for the gradient of an array but not of a tensor, and a frozen layer needs none.
    frozen = is_frozen(model.layers[0])
    device = cast(PyTorchShim, model.layers[1].shims[0]).device
    inputs = xp2torch(words, device=device) if frozen else words
    mixed = allows_bfloat16(model.layers[0])
    logits, backprop_head = model.layers[1]((inputs, layout.lengths, max_width, mixed), is_train)
    if frozen:
        return logits, backprop_head
    return logits, lambda d_logits: backprop_words(backprop_head(d_logits)[0])


def _word_vectors(model: BSR, layout: Layout, is_train: bool) -> tuple[Floats2d, Callable]:
    """Run the token vector layer, and keep the rows of words. Shape [words, width]."""
    by_doc, backprop = model.layers[0](list(layout.docs), is_train)
    return layout.gather(by_doc), lambda d_words: backprop(layout.scatter(d_words))


def _init_from_starter(model: BSR, X: tuple[Layout, int], Y: Sample) -> None:
    layout, max_width = X
    starter = Starter.find(model.attrs["starter"], layout.docs[0].lang_)
    load_transformer(model.layers[0], starter.encoder_fingerprint, starter.transformer)
    spans = starter.span_model()
    spans.types = starter.type_model(Y.targets.annotated.shape[1])
    spans.to(get_torch_default_device())
    with torch.no_grad():
        words = xp2torch(_word_vectors(model, layout, is_train=True)[0])
        logits = spans(words, layout.lengths, max_width)
        spans.specialise(_best_detector(logits, spans.detectors.out_features, Y.targets))
    names = _name_vectors(model, Y.names)
    spans.types.prime(spans.standardise(words), Y.targets.gold, spans.standardise(names))
    model.layers[1].shims[0]._model = spans


def _name_vectors(model: BSR, names: list[list[list[str]]]) -> Tensor:
    """Each of a label's texts counts the same, however long. Shape [labels, width]."""
    vocab = Vocab()
    docs = [Doc(vocab, words=words) for texts in names for words in texts]
    means = torch.stack([xp2torch(each).mean(0) for each in model.layers[0](docs, True)[0]])
    return torch.stack([own.mean(0) for own in means.split([len(texts) for texts in names])])


def _best_detector(logits: Tensor, detectors: int, targets: Targets) -> int:
    """Names, terms or slots: the detector that explains the sample best."""
    undecided = logits[..., detectors:]
    losses = [span_loss(logits[..., each], undecided, targets) for each in range(detectors)]
    return int(torch.stack(losses).argmin())


def _init_from_scratch(model: BSR, X: tuple[Layout, int], Y: Sample) -> None:
    layout, _ = X
    model.layers[0].initialize(X=list(layout.docs))
    words = xp2torch(_word_vectors(model, layout, is_train=False)[0])
    types = TypeModel(TypeSpace(words.shape[1]), Y.targets.annotated.shape[1])
    spans = SpanModel(words.shape[1], SpanSizes(**model.attrs["sizes"]), detectors=1, types=types)
    spans.to(words.device).standardise.observe(words)
    types.prime(spans.standardise(words), Y.targets.gold, names=None)
    model.layers[1].shims[0]._model = spans


def _to_bytes(spans: SpanModel | Untrained) -> bytes:
    if isinstance(spans, Untrained):
        return b""
    frozen = [name for name, weight in spans.named_parameters() if not weight.requires_grad]
    # On a GPU the LSTM's weights are views of one array, which safetensors refuses.
    weights = save({name: each.cpu() for name, each in spans.state_dict().items()})
    return srsly.msgpack_dumps({"sizes": asdict(spans.sizes), "frozen": frozen, "weights": weights})


def _from_bytes(_: torch.nn.Module, data: bytes, device: torch.device) -> torch.nn.Module:
    if not data:
        return Untrained()
    saved: Any = srsly.msgpack_loads(data)
    weights = load(saved["weights"])
    width = len(weights["standardise.mean"])
    types = TypeModel(TypeSpace(width), len(weights["types.weight"]), weights["types.known"])
    spans = SpanModel(width, SpanSizes(**saved["sizes"]), detectors=1, types=types)
    spans.load_state_dict(weights)
    for name in saved["frozen"]:
        spans.get_parameter(name).requires_grad_(False)
    return spans.to(device)

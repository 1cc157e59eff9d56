"""Let the frozen encoder learn for a while."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy

from spacy.tokens import Doc
from thinc.api import Model, PyTorchWrapper_v3
from thinc.types import Floats2d
from torch import Tensor, nn

from .adapter import attach_adapter, detach_adapter, merge_adapter
from .bsr import BSR
from .encoder import get_transformer, replace_weights
from .layout import Layout
from .transformer import Transformer

RANK = 16
TUNED_LAYERS = 4  # the top ones, as gradients cost time in proportion


class _Adapted(nn.Module):
    """A transformer whose only parameters, as far as Thinc sees, are a new adapter's."""

    def __init__(self, transformer: Transformer) -> None:
        super().__init__()
        network = deepcopy(transformer.network).float().requires_grad_(False)  # others may share it
        self.transformer = Transformer(transformer.tokenizer, network)
        self.adapter = attach_adapter(
            network, RANK, network.config.num_hidden_layers - TUNED_LAYERS
        ).to(network.device)

    def forward(self, layout: Layout) -> Tensor:
        return self.transformer.encode(layout.sentences)


@contextmanager
def tuning_encoder(model: BSR) -> Iterator[None]:
    """Within this, updates also train an adapter, which ends up merged into the encoder."""
    frozen = model.layers[0]
    adapted = _Adapted(get_transformer(frozen))
    if frozen.attrs["runtime"].precision != "float32":
        adapted.transformer.for_training()
    model.layers[0] = Model("tuned-encoder", _forward, layers=[PyTorchWrapper_v3(adapted)])
    try:
        yield
    finally:
        model.layers[0] = frozen
        detach_adapter(adapted.adapter)
        merge_adapter(adapted.transformer.network, adapted.adapter.state_dict())
        replace_weights(frozen, adapted.transformer)


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    layout = Layout(docs, max_words=None)
    words, backprop = model.layers[0]((layout,), is_train)
    return layout.scatter(words), lambda d_by_doc: backprop(layout.gather(d_by_doc))

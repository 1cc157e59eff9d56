"""A low-rank adapter (LoRA): a change to an encoder that takes a few megabytes to ship."""

import re
from collections.abc import Mapping

import torch
from torch import Tensor, nn


class LowRank(nn.Module):
    """A correction to one linear layer, zero at first."""

    def __init__(self, linear: nn.Linear, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(rank, linear.in_features) / linear.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(linear.out_features, rank))
        self.hook = linear.register_forward_hook(self.correct)

    def correct(self, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        """A forward hook, which unlike a merged weight needs no full-size gradient."""
        return output + inputs[0] @ self.down.T @ self.up.T


def attach_adapter(network: nn.Module, rank: int, first_layer: int) -> nn.ModuleDict:
    """Give a trainable correction to every linear layer from `first_layer` upwards."""
    adapter = nn.ModuleDict()
    for name, module in network.named_modules():
        layer = re.search(r"\.(\d+)\.", name)
        if isinstance(module, nn.Linear) and layer and int(layer[1]) >= first_layer:
            adapter[name.replace(".", "/")] = LowRank(module, rank)
    return adapter


def detach_adapter(adapter: nn.Module) -> None:
    """Stop the corrections from running."""
    for correction in adapter.modules():
        if isinstance(correction, LowRank):
            correction.hook.remove()


@torch.no_grad()
def merge_adapter(network: nn.Module, adapter: Mapping[str, Tensor]) -> None:
    """Fold an adapter's weights into a network, which then runs at full speed."""
    for name in {key.rpartition(".")[0] for key in adapter}:
        weight = network.get_parameter(f"{name.replace('/', '.')}.weight")
        weight.addmm_(adapter[f"{name}.up"], adapter[f"{name}.down"])

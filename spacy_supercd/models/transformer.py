"""Word vectors from a Hugging Face transformer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any, Literal

import numpy
import torch
from spacy.tokens import Token
from spacy.util import minibatch
from thinc.api import get_torch_default_device
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..errors import SupercdError
from .int8 import FAMILY, Int8Layers, supports_int8
from .pieces import cut_windows
from .threads import exclusive

Precision = Literal["auto", "int8", "bfloat16", "float32"]

BATCH = 1024  # word pieces
INT8_BATCH = 256  # as many as stay in a core's cache
AT_ONCE = 128  # of those batches, which threads share out
GPU_BATCH = 16384
PROBE = "On Monday, Ada's firm (est. 1843) sent 25 engines to Oslo: was that wise? i think so."


@dataclass
class Transformer:
    """A tokenizer and the lower layers of its network."""

    tokenizer: Any
    network: Any
    int8: Int8Layers | None = None  # if set, it runs in place of the network's layers
    mixed: bool = False  # its matrix products are in bfloat16, and the rest in float32

    @classmethod
    def download(cls, name: str, layers: int, revision: str | None = None) -> "Transformer":
        """Load a model from a folder, the Hugging Face cache or, the first time, the hub."""
        from transformers import AutoConfig, AutoModel, AutoTokenizer

        try:
            tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
            config = AutoConfig.from_pretrained(name, revision=revision)
            config.num_hidden_layers = min(layers, config.num_hidden_layers)  # more would be random
            with _quiet_loading():
                network = AutoModel.from_pretrained(
                    name,
                    revision=revision,
                    config=config,
                    dtype=torch.float32,
                    use_safetensors=True,
                )
        except OSError as error:
            raise SupercdError(
                f"Cannot load the encoder {name}. It is downloaded from huggingface.co on first "
                "use: connect once, or copy the Hugging Face cache (HF_HOME) from a machine that "
                f"has it. A folder needs its weights as safetensors. The cause: {error}"
            ) from error
        return cls(tokenizer, network.requires_grad_(False))

    @property
    def width(self) -> int:
        """The size of a word vector."""
        return self.network.config.hidden_size

    def for_inference(self, precision: Precision = "auto") -> "Transformer":
        """Move to Thinc's device, and switch to a precision: by default, the fastest there."""
        network, self.mixed = self.network.eval().to(get_torch_default_device()), False
        can_quantise = network.device.type == "cpu" and supports_int8(network)
        if precision == "auto":
            fastest_float: Precision = "bfloat16" if has_bfloat16(network.device) else "float32"
            precision = "int8" if can_quantise else fastest_float
        if precision == "int8":
            if not can_quantise:
                raise SupercdError("int8 needs a CPU, and an encoder built like BERT or RoBERTa.")
            # The weights are then only stored, for which half precision is plenty.
            self.int8 = Int8Layers(network.half(), torch.tensor([self.tokenizer.encode(PROBE)]))
        else:
            self.int8 = None
            network.to(getattr(torch, precision))
        return self

    def for_training(self) -> "Transformer":
        """Move to Thinc's device, and multiply in bfloat16 if that is faster there."""
        network = self.network.to(get_torch_default_device())
        # Some other kinds of encoder overflow under autocast.
        self.mixed = has_bfloat16(network.device) and network.config.model_type in FAMILY
        if self.mixed and network.device.type == "cpu":
            network.set_attn_implementation("eager")  # the fused kind has a slow backward pass
        return self

    def encode(self, sentences: Sequence[Sequence[Token]]) -> Tensor:
        """Give each word the mean of its pieces, over all the windows that hold them.

        Returns:
            Shape [words, width], float32, in the order of the input.
        """
        device = self.network.device
        sums = torch.zeros(sum(map(len, sentences)), self.width, device=device)
        counts = torch.zeros(len(sums), device=device)
        if not sentences:
            return sums
        with exclusive:  # a call changes the tokenizer's settings
            windows = cut_windows(self.tokenizer, [[word.text for word in s] for s in sentences])
        batches = list(self._batches([len(window.ids) for window in windows]))
        ids = ([torch.tensor(windows[i].ids) for i in batch] for batch in batches)
        outputs: Iterator[Tensor]
        if self.int8:
            outputs = chain.from_iterable(map(self.int8, minibatch(map(torch.stack, ids), AT_ONCE)))
        else:
            outputs = map(self._run, ids)
        for states, batch in zip(outputs, batches, strict=True):
            rows = [n * states.shape[1] + windows[i].pieces for n, i in enumerate(batch)]
            words = torch.as_tensor(numpy.concatenate([windows[i].words for i in batch])).to(device)
            sums.index_add_(0, words, states.flatten(0, 1)[numpy.concatenate(rows)].float())
            counts.index_add_(0, words, counts.new_ones(len(words)))
        return sums.div_(counts.clamp(min=1)[:, None])

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        if not self.int8:
            return batch_by_length(
                lengths, BATCH if self.network.device.type == "cpu" else GPU_BATCH
            )
        by_length = groupby(
            sorted(range(len(lengths)), key=lengths.__getitem__), lengths.__getitem__
        )
        return (b for length, same in by_length for b in minibatch(same, INT8_BATCH // length))

    def _run(self, windows: list[Tensor]) -> Tensor:
        """From each window's piece ids to the last states. Shape [windows, length, width]."""
        ids = pad_sequence(windows, True, self.tokenizer.pad_token_id).to(self.network.device)
        mask = pad_sequence([torch.ones_like(each) for each in windows], True).to(ids.device)
        with torch.autocast(ids.device.type, torch.bfloat16, self.mixed):
            return self.network(input_ids=ids, attention_mask=mask).last_hidden_state


def has_bfloat16(device: torch.device) -> bool:
    """Where bfloat16 is emulated, it is 8 times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def batch_by_length(lengths: Sequence[int], size: int) -> Iterator[list[int]]:
    """Group the positions of items of like length, at most `size` to a batch once padded."""
    batch: list[int] = []
    for i in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[i] > size:
            yield batch
            batch = []
        batch.append(i)
    if batch:
        yield batch


@contextmanager
def _quiet_loading() -> Iterator[None]:
    """Transformers would list each weight of the layers that we leave out on purpose."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"delay": 2}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)

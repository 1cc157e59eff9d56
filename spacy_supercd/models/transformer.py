"""Word vectors from a Hugging Face transformer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy
import torch
from spacy.tokens import Token
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..errors import SupercdError
from .pieces import cut_windows

BATCH = 1024  # word pieces


@dataclass
class Transformer:
    """A tokenizer and the lower layers of its network."""

    tokenizer: Any
    network: Any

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
                    name, revision=revision, config=config, dtype=torch.float32
                )
        except OSError as error:
            raise SupercdError(
                f"Cannot load the encoder {name}. It must be a folder, a model in the Hugging "
                f"Face cache (HF_HOME), or one that huggingface.co can serve. The cause: {error}"
            ) from error
        return cls(tokenizer, network.requires_grad_(False))

    @property
    def width(self) -> int:
        """The size of a word vector."""
        return self.network.config.hidden_size

    def for_inference(self) -> "Transformer":
        """Switch to the fastest precision of this machine. Emulated bfloat16 is 8 times slower."""
        native = torch.cpu._is_avx512_bf16_supported()
        self.network.eval().to(torch.bfloat16 if native else torch.float32)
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
        windows = cut_windows(self.tokenizer, [[word.text for word in s] for s in sentences])
        for batch in batch_by_length([len(window.ids) for window in windows], BATCH):
            pieces = [torch.tensor(windows[i].ids, device=device) for i in batch]
            ids = pad_sequence(pieces, True, self.tokenizer.pad_token_id)
            mask = pad_sequence([torch.ones_like(each) for each in pieces], True)
            states = self.network(input_ids=ids, attention_mask=mask).last_hidden_state
            rows = [n * ids.shape[1] + windows[i].pieces for n, i in enumerate(batch)]
            words = torch.as_tensor(numpy.concatenate([windows[i].words for i in batch])).to(device)
            sums.index_add_(0, words, states.flatten(0, 1)[numpy.concatenate(rows)].float())
            counts.index_add_(0, words, counts.new_ones(len(words)))
        return sums.div_(counts.clamp(min=1)[:, None])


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

"""Word vectors from a Hugging Face transformer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch
from spacy.tokens import Token
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..errors import SupercdError

WINDOW = 128  # word pieces
OVERLAP = 32
BATCH = 1024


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
            tokenizer = AutoTokenizer.from_pretrained(
                name, revision=revision, add_prefix_space=True
            )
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
        starts = [0, *accumulate(map(len, sentences))]
        device = self.network.device
        # The extra last row takes special pieces and padding.
        spare = starts[-1]
        sums = torch.zeros(spare + 1, self.width, device=device)
        counts = torch.zeros(spare + 1, 1, device=device)
        if not sentences:
            return sums[:-1]
        windows = self.tokenizer(
            [[word.text for word in sentence] for sentence in sentences],
            is_split_into_words=True,
            split_special_tokens=True,
            truncation=True,
            max_length=WINDOW,
            stride=OVERLAP,
            return_overflowing_tokens=True,
        )
        pieces = [torch.tensor(ids, device=device) for ids in windows["input_ids"]]
        owners = [
            torch.tensor([spare if w is None else starts[s] + w for w in windows.word_ids(i)])
            for i, s in enumerate(windows["overflow_to_sample_mapping"])
        ]
        for batch in batch_by_length([len(window) for window in pieces], BATCH):
            ids = pad_sequence([pieces[i] for i in batch], True, self.tokenizer.pad_token_id)
            mask = pad_sequence([torch.ones_like(pieces[i]) for i in batch], True)
            rows = pad_sequence([owners[i] for i in batch], True, spare).flatten().to(device)
            states = self.network(input_ids=ids, attention_mask=mask).last_hidden_state
            sums.index_add_(0, rows, states.flatten(0, 1).float())
            counts.index_add_(0, rows, counts.new_ones(len(rows), 1))
        return sums.div_(counts.clamp(min=1))[:-1]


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

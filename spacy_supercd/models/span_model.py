"""The span model: Biaffine Span Representation (BSR), joined with boundaries and width."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, pad
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

WIDTHS = 10  # wider spans share the last width's embedding


@dataclass(frozen=True)
class SpanSizes:
    """The sizes of the span model. The BSR paper has `lstm=200` and `biaffine=100`."""

    hidden: int = 192
    lstm: int = 64
    biaffine: int = 32  # 0 leaves the layer out
    dropout: float = 0.15
    recurrent: bool = True  # False leaves linear layers in the BiLSTM's place


def following(words: Tensor, count: int) -> list[Tensor]:
    """Views of `words`, [words, width], moved up by 0, 1, 2 and so on. Zeros follow the last."""
    padded = pad(words, (0, 0, 0, count - 1))
    return [padded[shift : shift + len(words)] for shift in range(count)]


class Standardise(nn.Module):
    """Evens out the dimensions of word vectors, a few of which dwarf the rest in a transformer."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))

    @torch.no_grad()
    def observe(self, vectors: Tensor, weight: float = 1.0) -> None:
        """Move the statistics towards those of `vectors`, shape [n, width]."""
        deviation = vectors.std(0, correction=0)
        self.mean.lerp_(vectors.mean(0), weight)
        self.deviation.lerp_(deviation.where(deviation > 1e-4, 1.0), weight)

    def forward(self, vectors: Tensor) -> Tensor:
        """Shape [n, width] in and out."""
        return (vectors - self.mean) / self.deviation


class BiaffinePooling(nn.Module):
    """BSR's Equation 1, averaged over the sentence: how each word depends on all the others."""

    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.bilinear = nn.Parameter(torch.randn(width, rank, width) / width)
        self.linear = nn.Linear(2 * width, rank)

    def forward(self, forwards: Tensor, backwards: Tensor, lengths: Sequence[int]) -> Tensor:
        """The score is linear in its second word, so its mean is the score against the mean word.

        Args:
            forwards: The forward LSTM's states. Shape [words, width].
            backwards: The backward LSTM's states. Shape [words, width].
            lengths: The number of words in each sentence.

        Returns:
            Shape [words, rank].
        """
        means = torch.stack([states.mean(0) for states in backwards.split(lengths)])
        maps = torch.einsum("hrk,sk->shr", self.bilinear, means)  # [sentences, width, rank]
        bilinear = torch.cat([f @ m for f, m in zip(forwards.split(lengths), maps, strict=True)])
        others = means.repeat_interleave(torch.tensor(lengths, device=means.device), dim=0)
        return bilinear + self.linear(torch.cat([forwards, others], dim=1))


class SpanModel(nn.Module):
    """Scores each span for being a mention and, apart from that, for its type.

    A starter has one detector for each kind of mention in its corpora; a pipeline has one in all.
    `types` takes standardised word vectors and the most words in a span, and gives logits.
    """

    def __init__(
        self, width: int, sizes: SpanSizes, *, detectors: int, types: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.sizes = sizes
        self.standardise = Standardise(width)
        self.narrow = nn.Linear(width, 2 * sizes.lstm)
        self.lstm = nn.LSTM(2 * sizes.lstm, sizes.lstm, bidirectional=True)
        self.biaffine = BiaffinePooling(sizes.lstm, sizes.biaffine)
        self.biaffine_norm = nn.LayerNorm(sizes.biaffine)
        self.dependency = nn.Linear(sizes.biaffine, sizes.hidden, bias=False)
        self.views = nn.Linear(width + 2 * sizes.lstm, 5 * sizes.hidden)
        self.widths = nn.Parameter(torch.zeros(WIDTHS, sizes.hidden))
        self.classifier = nn.Sequential(nn.GELU(), nn.Linear(sizes.hidden, sizes.hidden), nn.GELU())
        self.detectors = nn.Linear(sizes.hidden, detectors)
        self.types = types
        nn.init.constant_(self.detectors.bias, -4.0)  # nearly every span is no mention

    def specialise(self, detector: int) -> None:
        """Keep one detector, and freeze what a few examples cannot teach."""
        self.train_context(False)
        self.detectors.weight = nn.Parameter(self.detectors.weight[[detector]])
        self.detectors.bias = nn.Parameter(self.detectors.bias[[detector]])

    def train_context(self, trainable: bool) -> None:
        """Thaw or freeze the BiLSTM and the biaffine layer."""
        for part in (self.narrow, self.lstm, self.biaffine):
            part.requires_grad_(trainable)

    def forward(
        self, words: Tensor, lengths: Sequence[int], max_width: int, mixed: bool = False
    ) -> Tensor:
        """Score the spans of up to `max_width` words, in time and memory of words × width.

        Args:
            words: The word vectors of all sentences, end to end. Shape [words, width].
            lengths: The number of words in each sentence.
            max_width: The most words in a span.
            mixed: Whether the wide layers multiply in bfloat16.

        Returns:
            The detectors' logits, then the types'. Shape [words, max_width, detectors + types].
        """
        # Thinc flips `self.training` around each call, which another thread could see.
        words = dropout(self.standardise(words), self.sizes.dropout, torch.is_grad_enabled())
        fast = torch.autocast(words.device.type, torch.bfloat16, mixed)
        with fast:
            states = self.narrow(words).float()  # [words, 2 * lstm]
        if self.sizes.recurrent:
            packed = pack_sequence(list(states.split(lengths)), enforce_sorted=False)
            states = torch.cat(unpack_sequence(self.lstm(packed)[0]))
        dependency = self.biaffine_norm(self.biaffine(*states.chunk(2, dim=1), lengths))
        with fast:
            views = self.views(torch.cat([words, states], dim=1))
            hidden = self.classifier(self._spans(views, dependency, lengths, max_width))
            types = [self.types(words, max_width).float()] if self.types else []
            return torch.cat([self.detectors(hidden).transpose(0, 1).float(), *types], -1)

    def _spans(
        self, views: Tensor, dependency: Tensor, lengths: Sequence[int], max_width: int
    ) -> Tensor:
        """Sum up what the words say of each span. Shape [max_width, words, hidden]."""
        first, last, before, after, inside = views.chunk(5, dim=1)  # each [words, hidden]
        goes_on = views.new_ones(len(views), 1)  # whether a word's sentence has another after it
        goes_on[torch.tensor(lengths).cumsum(0) - 1] = 0
        opening = first + (before * goes_on).roll(1, 0)
        closing = last + after.roll(-1, 0) * goes_on
        widths = self.widths[[min(column, WIDTHS - 1) for column in range(max_width)]]
        return (
            torch.stack(following(closing, max_width))
            + _growing_maxima(inside, max_width)
            + self.dependency(_growing_maxima(dependency, max_width))
            + opening
            + widths[:, None].to(views.dtype)
        )


def _growing_maxima(words: Tensor, max_width: int) -> Tensor:
    """The maximum over each span. Shape [max_width, words, width]."""
    # `maximum` shares out the gradient of a tie, which is slow.
    return torch.stack([*accumulate(following(words, max_width), torch.clamp_min)])

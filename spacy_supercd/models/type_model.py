"""Which type a mention has: a linear classifier in a space where five examples go far."""

import re
from collections.abc import Iterator
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot

from .span_model import following

NAME_WIDTH = 192
LAST_WORD = 0.45  # its weight beside the whole span: "IL-2 gene" is a gene
# Under Adam, scaling a weight scales its learning rate, of which Thinc has only one.
GAIN = 60.0
BIAS_GAIN = 12.0
# Before the first update, in logits: a perfect match with a label's name, and with its examples.
NAME_PRIOR = 10.0
EXAMPLE_PRIOR = 8.0
RIDGE = 0.35
KNOWN_PRIOR = 2.0
SLIVER = 0.01


def spell_label(label: str) -> list[str]:
    """The words of a label such as `MusicalWork` or `CELL_TYPE`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_/-]", " ", label).lower().split() or [label]


def growing_sums(words: Tensor, max_width: int) -> Iterator[Tensor]:
    """For each width in turn, the sum over the span that starts at each word."""
    return accumulate(following(words, max_width))


class TypeSpace(nn.Module):
    """Maps mentions, and the names of types, to where like types lie close. It is never tuned.

    A mention's first `width` coordinates are its vector, less what varies within a type. The last
    `NAME_WIDTH` are shared with names. Without a starter, the map changes nothing.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mentions = zero_linear(width, width + NAME_WIDTH)
        self.names = zero_linear(width, NAME_WIDTH)
        nn.init.eye_(self.mentions.weight)
        self.requires_grad_(False)


class TypeModel(nn.Module):
    """Scores each span for the labels and, last, for being another kind of mention.

    After training on a source corpus, the probabilities of that corpus's types are features too.
    """

    def __init__(self, space: TypeSpace, types: int, known: Tensor | None = None) -> None:
        super().__init__()
        self.space = space
        features = 2 * space.mentions.out_features + 1  # the span, its last word and a bias
        self.weight = nn.Parameter(torch.zeros(types, features))
        known = torch.zeros(0, features) if known is None else known
        self.known = nn.Parameter(known, requires_grad=False)
        self.from_known = nn.Parameter(torch.zeros(types, len(known)))

    def forward(self, words: Tensor, max_width: int) -> Tensor:
        """From standardised word vectors, [words, width], to logits, [words, max_width, types]."""
        vectors = self.space.mentions(words)
        weight = GAIN * torch.cat([self.weight, self.known])
        of_span, of_last, bias = weight.split(vectors.shape[1], dim=1)
        # A product with a span's sum is the sum of its words' products.
        sums = torch.stack([*growing_sums((vectors @ of_span.T).float(), max_width)], dim=1)
        norms = torch.stack([each.norm(dim=1) for each in growing_sums(vectors, max_width)], dim=1)
        last = LAST_WORD * normalize(vectors) @ of_last.T + bias.T * (BIAS_GAIN / GAIN)
        lasts = torch.stack(following(last, max_width), dim=1)
        logits = sums / norms[..., None].clamp(min=1e-6) + lasts
        own, known = logits.split([len(self.weight), len(self.known)], dim=-1)
        return own + known.softmax(-1) @ (GAIN * self.from_known.T)

    @torch.no_grad()
    def grow(self) -> None:
        """Add a last label. It takes a sliver of "another mention", and nothing of the others."""
        weight, from_known = (
            torch.cat([each, each[-1:]]) for each in (self.weight, self.from_known)
        )
        weight[-2:, -1] += weight.new_tensor([SLIVER, 1 - SLIVER]).log() / BIAS_GAIN
        self.weight, self.from_known = nn.Parameter(weight), nn.Parameter(from_known)

    @torch.no_grad()
    def prime(self, words: Tensor, gold: Tensor, names: Tensor | None) -> None:
        """Start from the labels' names, corrected by ridge regression on their examples.

        What resembles neither starts out as another kind of mention.

        Args:
            words: Standardised word vectors. Shape [words, width].
            gold: The row, column and label of each example. Shape [examples, 3].
            names: The standardised vector of each label's name. Shape [labels, width].
        """
        labels, vectors = len(self.weight) - 1, self.space.mentions(words)
        rows, columns, numbers = gold.to(words.device).T
        totals = torch.cat([torch.zeros_like(vectors[:1]), vectors.cumsum(0)])
        spans = normalize(totals[rows + columns + 1] - totals[rows])
        features = torch.cat([spans, LAST_WORD * normalize(vectors[rows + columns])], dim=1)
        weight, bias = torch.zeros_like(self.weight[:-1, :-1]), 0.0
        if names is not None:
            named = slice(words.shape[1], vectors.shape[1])
            weight[:, named] = NAME_PRIOR * normalize(self.space.names(names))
            bias = -0.11 * NAME_PRIOR  # about what any name scores with any mention
        wanted = one_hot(numbers, labels).float()
        missing = EXAMPLE_PRIOR * wanted - features @ weight.T - bias
        kernel = features @ features.T + RIDGE * torch.eye(len(gold), device=words.device)
        self.weight[:-1, :-1] = (weight + torch.linalg.solve(kernel, missing).T @ features) / GAIN
        self.weight[:-1, -1] = bias / BIAS_GAIN
        self.weight[-1, -1] = 0.3 * EXAMPLE_PRIOR / BIAS_GAIN

        # A label starts out like the source types of its examples, and unlike all the others.
        known = GAIN * features @ self.known[:, :-1].T + BIAS_GAIN * self.known[:, -1]
        shares = wanted.T @ known.softmax(-1) / (wanted.sum(0)[:, None] + 0.5)  # [labels, known]
        self.from_known[:-1] = KNOWN_PRIOR * shares / GAIN
        self.from_known[-1, :-1] = 2 / 3 * KNOWN_PRIOR / GAIN


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    """A linear layer that gives zeros until it is trained."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer

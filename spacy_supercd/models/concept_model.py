"""SuperCD's concept extractor and its dual encoder, over one shared mention vector."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, linear, normalize

from .span_model import Standardise

MENTION_WIDTH = 256
KEY_WIDTH = 96


class ConceptModel(nn.Module):
    """Says which concepts a mention has, and finds the mentions that answer "A but not B"."""

    def __init__(self, width: int, concepts: int) -> None:
        super().__init__()
        self.standardise = Standardise(width)
        self.mention = nn.Sequential(nn.Dropout(0.2), nn.Linear(width, MENTION_WIDTH), nn.GELU())
        self.extractor = nn.Linear(MENTION_WIDTH, concepts)
        self.key = nn.Linear(MENTION_WIDTH, KEY_WIDTH)
        self.query = nn.Sequential(
            nn.LayerNorm(2 * MENTION_WIDTH),
            nn.Linear(2 * MENTION_WIDTH, MENTION_WIDTH),
            nn.GELU(),
            nn.Linear(MENTION_WIDTH, KEY_WIDTH),
        )
        nn.init.constant_(self.extractor.bias, -5.0)  # a mention has few of the concepts

    def forward(self, words: Tensor) -> Tensor:
        """From mean word vectors, [n, width], to mention vectors, [n, MENTION_WIDTH]."""
        return self.mention(self.standardise(words))

    def concepts(self, mentions: Tensor, only: list[int] | None = None) -> Tensor:
        """The probability of each concept, or of some, for mention vectors. Shape [n, concepts]."""
        rows = slice(None) if only is None else only
        return linear(mentions, self.extractor.weight[rows], self.extractor.bias[rows]).sigmoid()

    def keys(self, mentions: Tensor) -> Tensor:
        """The unit vectors that mentions are indexed by. Shape [n, KEY_WIDTH]."""
        return normalize(self.key(mentions))

    def queries(self, included: Sequence[Sequence[int]], excluded: Sequence[int]) -> Tensor:
        """Unit vectors for "some of these concepts, but not that one". Shape [n, KEY_WIDTH]."""
        # A concept is known by its weights in the extractor, so thousands fit in a starter.
        concepts = self.extractor.weight
        flat = torch.tensor([concept for bag in included for concept in bag])
        offsets = torch.tensor([0, *map(len, included[:-1])]).cumsum(0)
        parts = [embedding_bag(flat, concepts, offsets), concepts[list(excluded)]]
        return normalize(self.query(torch.cat(parts, dim=1)))

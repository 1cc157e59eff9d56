"""Training queries for the dual encoder, made as in §4.2 of the SuperCD paper."""

import random
from dataclasses import dataclass

import numpy
from torch import Tensor

from ..taxonomy.concepts import Taxonomy


@dataclass(frozen=True)
class TrainingQuery:
    """An "A but not B" query, a mention that answers it, and a mention of B."""

    included: list[int]  # the first is the parent of the excluded concept
    excluded: int
    positive: int
    negative: int


class QuerySampler:
    """Draws a concept to exclude, and a mention of one of its siblings as the answer."""

    def __init__(self, taxonomy: Taxonomy, concepts: Tensor, rng: random.Random) -> None:
        self.taxonomy = taxonomy
        self.rng = rng
        numbers = range(len(taxonomy))
        self.mentions = [numpy.flatnonzero(taxonomy.is_a[concepts.numpy(), c]) for c in numbers]
        self.descendants = [numpy.flatnonzero(taxonomy.is_a[:, c]).tolist() for c in numbers]
        self.excludable = [c for c in numbers if taxonomy.siblings(c)]

    def draw(self, count: int) -> list[TrainingQuery]:
        """Draw queries; none if no concept has a parent and a sibling."""
        return [self._query(c) for c in self._choose(self.excludable, count)]

    def _query(self, excluded: int) -> TrainingQuery:
        rng = self.rng
        (target,) = self._choose(self.taxonomy.siblings(excluded), 1)
        parent, *above = self.taxonomy.ancestors(excluded)
        below = [each for each in self.descendants[excluded] if each != excluded]
        others = [each for each in above if rng.random() < 0.7]
        others += rng.sample(below, min(len(below), rng.randrange(3)))
        positive, negative = (int(rng.choice(self.mentions[c])) for c in (target, excluded))
        return TrainingQuery([parent, *others], excluded, positive, negative)

    def _choose(self, concepts: list[int], count: int) -> list[int]:
        """The square root gives rare concepts more than their share."""
        weights = [len(self.mentions[concept]) ** 0.5 for concept in concepts]
        return self.rng.choices(concepts, weights, k=count) if concepts else []

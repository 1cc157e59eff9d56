"""From a label's examples to its "A but not B" queries (SuperCD, §3.2 and §3.3)."""

from dataclasses import dataclass

import numpy
from numpy.typing import NDArray

from ..taxonomy.concepts import Taxonomy

COMMON = 0.25  # the share of a label's examples that makes a concept common


@dataclass(frozen=True)
class Query:
    """All the questions of one label that exclude the same concept."""

    excluded: int
    broader: list[int]  # the common concepts above it, the nearest first
    narrower: list[int]  # those below it
    share: float  # of the label's examples that have the excluded concept

    @property
    def included(self) -> list[int]:
        """What the query encoder reads beside the excluded concept."""
        return self.broader + self.narrower


def common_concepts(concepts: NDArray) -> dict[int, float]:
    """The concepts of many of a label's examples, [examples, concepts], the most frequent first."""
    shares = concepts.mean(0)
    order = numpy.argsort(-shares, kind="stable")
    return {int(each): float(shares[each]) for each in order if shares[each] >= COMMON}


def build_queries(common: dict[int, float], taxonomy: Taxonomy) -> list[Query]:
    """Exclude each common concept in turn, from the common concepts that are broader."""
    queries = []
    for excluded, share in common.items():
        if broader := [each for each in taxonomy.ancestors(excluded) if each in common]:
            narrower = [c for c in common if c != excluded and taxonomy.is_a[c, excluded]]
            queries.append(Query(excluded, broader, narrower, share))
    return queries

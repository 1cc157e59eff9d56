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

    @property
    def included(self) -> list[int]:
        """What the query encoder reads beside the excluded concept."""
        return self.broader + self.narrower

    def answers(self, concepts: NDArray) -> tuple[NDArray, NDArray]:
        """Check mentions against the query, given their concepts, shape [mentions, concepts].

        Returns:
            How surely each is an A but no B, 0 if it is not; and its narrowest A.
        """
        broader, excluded = concepts[:, self.broader], concepts[:, self.excluded]
        nearest = (broader > 0.5).argmax(1)
        included = broader[numpy.arange(len(concepts)), nearest]
        holds = (included > 0.5) & (excluded < 0.5)
        return holds * included * (1 - excluded), numpy.array(self.broader)[nearest]


def common_concepts(concepts: NDArray) -> list[int]:
    """The concepts of many of a label's examples, [examples, concepts], the most frequent first."""
    shares = concepts.mean(0)
    return [int(c) for c in numpy.argsort(-shares, kind="stable") if shares[c] >= COMMON]


def build_queries(common: list[int], taxonomy: Taxonomy) -> list[Query]:
    """Exclude each common concept in turn, from the common concepts that are broader."""
    queries = []
    for excluded in common:
        if broader := [each for each in taxonomy.ancestors(excluded) if each in common]:
            narrower = [c for c in common if c != excluded and taxonomy.is_a[c, excluded]]
            queries.append(Query(excluded, broader, narrower))
    return queries

"""Put a label's questions to the pool."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy
from numpy.typing import NDArray

from .index import MentionIndex
from .mentions import MentionEncoder, Mentions
from .queries import Query, build_queries, common_concepts

DEPTH = 1000  # hits a query


@dataclass(frozen=True)
class Hits:
    """The mentions that the dual encoder finds for a query, best first."""

    query: Query
    rows: NDArray  # [hits]: of the pool's mentions
    fits: NDArray  # [hits]: how surely the extractor takes each for an A and no B; else 0
    broader: NDArray  # [hits]: the narrowest A of each


class Searcher:
    """Searches a table of mentions."""

    def __init__(self, encoder: MentionEncoder, mentions: Mentions) -> None:
        self.encoder = encoder
        self.mentions = mentions

    def ask(self, examples: Mentions) -> Iterator[Hits]:
        """The hits of each query that a label's examples give, in the order of §3.3."""
        common = common_concepts(self.encoder.concepts(examples))
        return map(self.search, build_queries(common, self.encoder.taxonomy))

    def search(self, query: Query) -> Hits:
        """The hits of one query."""
        vector = self.encoder.concept_model.queries([query.included], [query.excluded])
        (rows,) = self._index.search(vector.numpy(), DEPTH)
        concepts = self.encoder.concepts(self.mentions[rows], [query.excluded, *query.broader])
        excluded, broader = concepts[:, 0], concepts[:, 1:]
        nearest = (broader > 0.5).argmax(1)
        included = broader[numpy.arange(len(rows)), nearest]
        fits = (included > 0.5) * (excluded < 0.5) * included * (1 - excluded)
        return Hits(query, rows, fits, numpy.array(query.broader)[nearest])

    def question(self, broader: int, excluded: int) -> str:
        """Such as "educational institution but not university"."""
        names = self.encoder.taxonomy.names
        return f"{names[broader]} but not {names[excluded]}"

    @cached_property
    def _index(self) -> MentionIndex:
        return MentionIndex(self.encoder.keys(self.mentions))

"""Put a label's questions to the pool."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy
from numpy.typing import NDArray

from ..models.concept_model import KEY_WIDTH
from .index import search_exactly
from .mentions import MentionEncoder, Mentions
from .queries import Query, build_queries, common_concepts

DEPTH = 1000  # hits a query
FURTHER = 0.5  # what an answer keeps of its worth, for each step from the nearest A to its own


@dataclass(frozen=True)
class Hits:
    """The mentions that the dual encoder finds for a query, best first."""

    query: Query
    rows: NDArray  # [hits]: of the pool's mentions
    fits: NDArray  # [hits]: how surely each is of another kind of A than B, and how near; else 0
    broader: NDArray  # [hits]: the narrowest A of each


class Searcher:
    """Searches a table of mentions."""

    def __init__(self, encoder: MentionEncoder, mentions: Mentions) -> None:
        self.encoder = encoder
        self.mentions = mentions

    def ask(self, examples: Mentions) -> list[Hits]:
        """The hits of each query that a label's examples give, in the order of §3.3."""
        return self.search(_queries(self.encoder, examples))

    def search(self, queries: Sequence[Query]) -> list[Hits]:
        """The hits of each query."""
        found = search_exactly(self._keys, _vectors(self.encoder, queries), DEPTH)
        return list(map(self._weigh, queries, found))

    def question(self, broader: int, excluded: int) -> str:
        """Such as "educational institution but not university"."""
        names = self.encoder.taxonomy.names
        return f"{names[broader]} but not {names[excluded]}"

    def _weigh(self, query: Query, rows: NDArray) -> Hits:
        taxonomy, mentions = self.encoder.taxonomy, self.mentions[rows]
        line = [query.excluded, *taxonomy.ancestors(query.excluded)]
        others = [
            c for each in line[: line.index(query.broader[-1])] for c in taxonomy.siblings(each)
        ]
        concepts = self.encoder.concepts(mentions, [query.excluded, *query.broader, *others])
        excluded, broader, other = numpy.split(concepts, [1, 1 + len(query.broader)], axis=1)
        nearest = (broader > 0.5).argmax(1)
        included, excluded = broader[numpy.arange(len(rows)), nearest], excluded[:, 0]
        # Not being known for a B says less than being known for something else.
        fits = included * (1 - excluded) * (1 + other.max(1, initial=0)) / 2 * FURTHER**nearest
        fits *= (included > 0.5) & (excluded < 0.5)
        return Hits(query, rows, fits, numpy.array(query.broader)[nearest])

    @cached_property
    def _keys(self) -> NDArray:
        return self.encoder.keys(self.mentions)


def probes(encoder: MentionEncoder, by_label: Iterable[Mentions]) -> NDArray:
    """What to look for in a large pool: each label's queries, and its typical example."""
    vectors = [
        each
        for examples in by_label
        for each in (_vectors(encoder, _queries(encoder, examples)), encoder.keys(examples).mean(0))
    ]
    return numpy.vstack(vectors)  # [probes, KEY_WIDTH]


def _queries(encoder: MentionEncoder, examples: Mentions) -> list[Query]:
    return build_queries(common_concepts(encoder.concepts(examples)), encoder.taxonomy)


def _vectors(encoder: MentionEncoder, queries: Sequence[Query]) -> NDArray:
    if not queries:
        return numpy.zeros((0, KEY_WIDTH), "float32")
    parts = [query.included for query in queries], [query.excluded for query in queries]
    return encoder.concept_model.queries(*parts).numpy()

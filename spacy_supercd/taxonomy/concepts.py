"""A forest of concepts, each a subclass of its parent."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy
from numpy.typing import NDArray
from pydantic import Field


@dataclass(frozen=True)
class Concept:
    """A kind of thing, such as "university"."""

    id: str
    name: str
    parent: str | None = None
    definition: Annotated[str, Field(exclude=True)] = ""  # for pre-training; no starter keeps it


class Taxonomy:
    """Concepts, numbered in the order given."""

    def __init__(self, concepts: Sequence[Concept]) -> None:
        self.concepts = list(concepts)
        self.names = [concept.name for concept in concepts]
        self.numbers = {concept.id: number for number, concept in enumerate(concepts)}
        self.parents = [self.numbers[c.parent] if c.parent else None for c in concepts]
        # is_a[a, b]: a is b, or a subclass of it
        self.is_a: NDArray[numpy.bool_] = numpy.eye(len(concepts), dtype=bool)
        for number in range(len(concepts)):
            self.is_a[number, self.ancestors(number)] = True
        self.depths = self.is_a.sum(1) - 1

    def __len__(self) -> int:
        return len(self.concepts)

    def ancestors(self, concept: int) -> list[int]:
        """The concept's parent, that one's parent, and so on."""
        parent = self.parents[concept]
        return [] if parent is None else [parent, *self.ancestors(parent)]

    def siblings(self, concept: int) -> list[int]:
        """The other children of its parent. A root has none."""
        return [each for each in self._children.get(self.parents[concept], []) if each != concept]

    @cached_property
    def _children(self) -> dict[int | None, list[int]]:
        children: dict[int | None, list[int]] = {}
        for number, parent in enumerate(self.parents):
            if parent is not None:
                children.setdefault(parent, []).append(number)
        return children

    @classmethod
    def covering(
        cls, mentions: Iterable[str], inventory: Mapping[str, Concept], min_mentions: int
    ) -> "Taxonomy":
        """Keep the concepts that enough mentions belong to, directly or through a subclass."""
        counts = Counter(concept for each in mentions for concept in lineage(each, inventory))
        return cls([inventory[each] for each in sorted(counts) if counts[each] >= min_mentions])


def lineage(concept: str | None, inventory: Mapping[str, Concept]) -> list[str]:
    """The ids of a concept and its ancestors, the most specific first."""
    return [concept, *lineage(inventory[concept].parent, inventory)] if concept else []

"""What the user's model makes of a sentence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy
from numpy.typing import NDArray

from ..corpus.records import CharSpan


@dataclass(frozen=True)
class Judgement:
    """A model's entities, and the probabilities that it gave to them and to near misses."""

    suggestions: list[CharSpan]
    scores: dict[CharSpan, float]

    def doubts(self, offsets: NDArray) -> NDArray:
        """The entropy, in bits, of the likeliest span over each mention. `offsets` is [n, 2]."""
        best = numpy.zeros(len(offsets))
        for span, score in self.scores.items():
            overlaps = (offsets[:, 0] < span.end) & (span.start < offsets[:, 1])
            best = numpy.maximum(best, overlaps * score)
        p = best.clip(1e-6, 1 - 1e-6)
        return -p * numpy.log2(p) - (1 - p) * numpy.log2(1 - p)


Judge = Callable[[Sequence[str]], list[Judgement]]

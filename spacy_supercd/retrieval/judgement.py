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
        best = self._best_by_character()
        return _entropy([best[start:end].max(initial=0) for start, end in offsets])

    def total_doubt(self) -> float:
        """The summed entropy of the spans that no likelier one overlaps."""
        best = self._best_by_character()
        tops = [p for span, p in self.scores.items() if p == best[span.start : span.end].max()]
        return float(_entropy(tops).sum())

    def _best_by_character(self) -> NDArray:
        best = numpy.zeros(max((span.end for span in self.scores), default=0))
        for span, score in self.scores.items():
            best[span.start : span.end] = best[span.start : span.end].clip(score)
        return best


def _entropy(probabilities: list[float]) -> NDArray:
    p = numpy.array(probabilities).clip(1e-6, 1 - 1e-6)
    return -p * numpy.log2(p) - (1 - p) * numpy.log2(1 - p)


Judge = Callable[[Sequence[str]], list[Judgement]]

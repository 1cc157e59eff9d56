"""What a sentence would add to those that are annotated or picked already."""

import numpy
from numpy.typing import NDArray

from .judgement import Judgement
from .mentions import Mentions
from .shortlist import Hit

FIT_WEIGHT = 0.5  # of answering a question, against one bit of the model's doubt


class Coverage:
    """How much of the shortlist's open questions and doubts a sentence would settle.

    A mention is settled as far as it resembles one that is annotated or picked.
    """

    def __init__(
        self,
        mentions: Mentions,
        hits: list[Hit],
        judgements: dict[int, Judgement],
        known: Mentions,
    ) -> None:
        weights = numpy.zeros(len(mentions))
        for hit in hits:
            weights[hit.row] = max(weights[hit.row], FIT_WEIGHT * hit.fit)
        for number, judgement in judgements.items():
            rows = slice(*mentions.texts.searchsorted([number, number + 1]))
            weights[rows] += judgement.doubts(mentions.offsets[rows])
        matters = weights > 0.05
        centre = mentions.vectors.mean(0, dtype="float32") if len(mentions) else 0
        self.weights = weights[matters]
        texts, vectors = mentions.texts[matters], _unit(mentions.vectors[matters] - centre)
        self.reach = {n: _reach(vectors[texts == n], vectors) for n in judgements}
        self.settled = _reach(_unit(known.vectors - centre), vectors)

    def gain(self, sentence: int) -> float:
        """What annotating a sentence would add."""
        return 1e-6 + self.weights @ (self.reach[sentence] - self.settled).clip(0)

    def settle(self, sentence: int) -> None:
        """Count a sentence as annotated."""
        self.settled = numpy.maximum(self.settled, self.reach[sentence])


def _unit(vectors: NDArray) -> NDArray:
    return vectors / numpy.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)


def _reach(sources: NDArray, targets: NDArray) -> NDArray:
    """How far any of the sources stands for each target. Shape [targets]."""
    return (sources @ targets.T).max(0, initial=0) ** 2

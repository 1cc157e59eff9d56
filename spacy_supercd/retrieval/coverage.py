"""What a sentence would add to those that are annotated or picked already."""

import numpy
from numpy.typing import NDArray

KNOWN = 0.7  # how far an annotated mention settles its twin, which may stand in another context


class Coverage:
    """A mention is settled as far as it resembles a weighty one that is annotated or picked.

    Args:
        sentences: The sentence of each mention, counted from 0 and sorted. Shape [mentions].
        directions: Their unit vectors. Shape [mentions, width].
        weights: What settling each is worth. Shape [mentions].
        known: The unit vectors of the annotated mentions. Shape [annotated, width].
    """

    def __init__(
        self, sentences: NDArray, directions: NDArray, weights: NDArray, known: NDArray
    ) -> None:
        self._sentences, self._weights = sentences, weights.astype("float32")
        strengths = (self._weights[:, None] / self._weights.max()) ** 0.5
        self._reach = _closeness(directions, directions) * strengths  # [mentions, mentions]
        firsts = numpy.unique(sentences, return_index=True)[1]
        self._sentence_reach = numpy.maximum.reduceat(self._reach, firsts)  # [sentences, mentions]
        self._settled = KNOWN * _closeness(known, directions).max(0, initial=0)

    def gains(self, among: NDArray) -> NDArray:
        """What each sentence would settle of the mentions in a mask. Shape [sentences]."""
        return (self._sentence_reach - self._settled).clip(0) @ (self._weights * among)

    def leader(self, sentence: int, among: NDArray) -> int:
        """The mention, of those in a mask, that gives a sentence most of that gain."""
        own = numpy.flatnonzero((self._sentences == sentence) & among)
        gains = (self._reach[own] - self._settled).clip(0) @ (self._weights * among)
        return int(own[(gains + 1e-6 * self._weights[own]).argmax()])

    def settle(self, sentence: int) -> None:
        """Count a sentence as annotated."""
        self._settled = numpy.maximum(self._settled, self._sentence_reach[sentence])


def _closeness(sources: NDArray, targets: NDArray) -> NDArray:
    """Shape [sources, targets]."""
    return (sources @ targets.T).clip(0) ** 2

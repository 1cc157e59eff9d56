"""How much each mention of the pool has to do with a label, before the user's model is asked."""

from dataclasses import dataclass

import numpy
from numpy.typing import NDArray

from .situation import Situation


@dataclass(frozen=True)
class Interest:
    """For each mention, the label that it bears on most, and why. Every shape is [mentions]."""

    label: NDArray  # its position in the situation's labels
    kind: NDArray  # how likely it is the same kind of mention as that label's examples
    likeness: NDArray  # to the nearest of them
    nearest: NDArray  # that one's row in the evidence
    answer: NDArray  # how surely it answers an "A but not B" of the label
    broader: NDArray  # that A
    excluded: NDArray  # that B

    @classmethod
    def measure(cls, situation: Situation, concepts: bool) -> "Interest":
        """Both sides of a label are here: what may belong though unseen, and what looks alike."""
        directions = situation.evidence.directions(situation.pool.mentions)
        labels = (cls._of(situation, n, directions, concepts) for n in range(len(situation.labels)))
        best = next(labels)
        for other in labels:
            wins = other.total > best.total
            for name, column in vars(best).items():
                column[wins] = getattr(other, name)[wins]
        return best

    @property
    def total(self) -> NDArray:
        """From 0 to 2."""
        return self.kind * (self.likeness + self.answer)

    @classmethod
    def _of(
        cls, situation: Situation, number: int, directions: NDArray, concepts: bool
    ) -> "Interest":
        label, evidence, size = situation.labels[number], situation.evidence, len(directions)
        answer, (broader, excluded) = numpy.zeros(size), numpy.zeros((2, size), int)
        for hits in situation.searcher.ask(evidence.examples(label)) if concepts else ():
            fits = hits.fits * hits.query.share
            rows = hits.rows[wins := fits > answer[hits.rows]]
            answer[rows], broader[rows], excluded[rows] = (
                fits[wins],
                hits.broader[wins],
                hits.query.excluded,
            )
        kind = evidence.of_kind(label, situation.pool.mentions).copy()
        likeness, nearest = evidence.likeness(label, directions)
        return cls(numpy.full(size, number), kind, likeness, nearest, answer, broader, excluded)

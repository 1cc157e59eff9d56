"""Whether another round is worth it. F1 grows about as the logarithm of the number of texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log

import numpy

from .scores import Scores

WORTH_IT = 1.0  # F1 points, for 30 texts
USUAL_SLOPE = 4.0  # F1 points, each time that the texts grow e-fold
SLOPE_DEVIATION = 2.0  # between tasks
ROOM = 15.0  # F1 points; with less left to gain, the slope falls in proportion
RECENT = 4  # models that show the slope, which falls with time


@dataclass(frozen=True)
class Advice:
    """What the next round is likely to add, in F1 points."""

    gain: float
    go_on: bool
    basis: str

    @property
    def text(self) -> str:
        """In a sentence or two."""
        verdict = "Another round is worth it" if self.go_on else "You can stop"
        return f"{verdict}: the next should add about {self.gain:.1f} F1, going by {self.basis}."


def advise(
    texts: int, budget: int, tested: Mapping[int, Scores], suggested: Sequence[Scores]
) -> Advice:
    """Start from the usual slope, and correct it as far as the test set can.

    Args:
        texts: How many the model has learnt from.
        budget: How many a round adds.
        tested: The test scores of the models up to this one, by their number of texts.
        suggested: The scores of each round's suggestions.
    """
    curve = [(n, s.overall) for n, s in sorted(tested.items()) if s.overall.is_telling][-RECENT:]
    guessed = [each.overall for each in suggested if each.overall.is_telling]
    known = [score for _, score in curve] or guessed
    slope = USUAL_SLOPE * min(1, 100 * (1 - known[-1].f) / ROOM if known else 1)
    basis = "the usual learning curve" + (" and your corrections" if guessed and not curve else "")
    if len(curve) > 1:
        sizes, f1s = numpy.log([n for n, _ in curve]), [100 * score.f for _, score in curve]
        sizes -= sizes.mean()
        low, high = curve[-1][1].interval
        # The models meet the same texts, so they differ by about half their own deviation.
        noise = (100 * (high - low) / 8) ** 2 + 0.5
        trust = noise / SLOPE_DEVIATION**2
        slope = max(0, float((sizes @ f1s + trust * slope) / (sizes @ sizes + trust)))
        basis = "the test scores so far and the usual learning curve"
    return Advice(slope * log(1 + budget / texts), slope * log(1 + 30 / texts) >= WORTH_IT, basis)

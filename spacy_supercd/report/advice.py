"""Whether another round is worth it. F1 grows about as the logarithm of the number of texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log

import numpy

from .scores import Scores

STEP, WORTH_IT = 30, 0.5  # so many texts, some ten minutes' work, should add so many F1 points
USUAL_SLOPE = 2.8  # F1 points, each time that the texts grow e-fold
SLOPE_DEVIATION = 2.0  # between tasks
USUAL_ROOM = (15.0, 50.0)  # F1 points left to gain; with less or more, the slope is in proportion
RECENT = 4  # models that show the slope, which falls with time


@dataclass(frozen=True)
class Advice:
    """What `STEP` more texts are likely to add, in F1 points."""

    gain: float
    go_on: bool
    basis: str

    @property
    def text(self) -> str:
        """In a sentence or two."""
        verdict = "Another round is worth it" if self.go_on else "You can stop"
        return f"{verdict}: {STEP} more texts should add {self.gain:.1f} F1, by {self.basis}."


def advise(texts: int, tested: Mapping[int, Scores], suggested: Sequence[Scores]) -> Advice:
    """Start from the usual slope, and correct it as far as the test set can.

    Args:
        texts: How many the model has learnt from.
        tested: The test scores of the models up to this one, by their number of texts.
        suggested: The scores of each round's suggestions.
    """
    curve = [(n, s.overall) for n, s in sorted(tested.items()) if s.overall.is_telling][-RECENT:]
    guessed = [each.overall for each in suggested if each.overall.is_telling]
    known = [score for _, score in curve] or guessed
    room = 100 * (1 - known[-1].f) if known else USUAL_ROOM[1]
    slope = USUAL_SLOPE * room / float(numpy.clip(room, *USUAL_ROOM))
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
    gain = slope * log(1 + STEP / texts)
    return Advice(gain, gain >= WORTH_IT or not known, basis)

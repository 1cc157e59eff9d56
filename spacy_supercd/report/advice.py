"""Whether another round is worth it. F1 goes about as a - slope / √texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy

from .scores import Score, Scores

STEP, WORTH_IT = 30, 0.5  # so many texts, some ten minutes' work, should add so many F1 points
USUAL_SLOPE, USUAL_ROOM = 60.0, 35.0  # the slope of a task with so many F1 points left to gain
ROOM_POWER = 2 / 3  # under 1, as a low score is partly noise in the annotation
SLOPE_DEVIATION = 0.8  # between tasks, as a share of the usual slope
RECENT_MODELS, RECENT_ROUNDS = 6, 3  # older ones may have had other labels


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
    curve = [(n, s.overall) for n, s in sorted(tested.items()) if s.overall.is_telling]
    curve = curve[-RECENT_MODELS:]
    known = curve[-1][1] if curve else _together(suggested[-RECENT_ROUNDS:])
    room = 100 * (1 - known.f) if known.is_telling else USUAL_ROOM
    slope = USUAL_SLOPE * (room / USUAL_ROOM) ** ROOM_POWER
    basis = "the usual learning curve"
    if len(curve) > 1:
        slope, basis = _corrected(slope, curve), f"the test scores so far and {basis}"
    elif known.is_telling and not curve:
        basis += " and your corrections"
    gain = slope * (texts**-0.5 - (texts + STEP) ** -0.5)
    return Advice(gain, gain >= WORTH_IT or not known.is_telling, basis)


def _together(rounds: Sequence[Scores]) -> Score:
    counts = (each.overall.counts for each in rounds)
    return Score(numpy.concatenate([numpy.zeros((0, 3), int), *counts]))


def _corrected(slope: float, curve: Sequence[tuple[int, Score]]) -> float:
    """The slope of the test scores, drawn towards the usual one as far as they are noisy."""
    sizes = -(numpy.array([texts for texts, _ in curve]) ** -0.5)
    sizes -= sizes.mean()
    f1s, (low, high) = [100 * score.f for _, score in curve], curve[-1][1].interval
    # The models meet the same texts, so they differ by about half their own deviation.
    noise = (100 * (high - low) / 8) ** 2 + 0.5
    spread = (SLOPE_DEVIATION * slope) ** 2
    return max(0, float((spread * sizes @ f1s + noise * slope) / (spread * sizes @ sizes + noise)))

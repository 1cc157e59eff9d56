"""Whether another round is worth it. F1 goes about as a - slope / √texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy

from ..util import count, printable
from .scores import Score, Scores

STEP, WORTH_IT = 30, 0.5  # so many texts, some ten minutes' work, should add so many F1 points
USUAL_SLOPE, USUAL_ROOM = 60.0, 35.0  # the slope of a task with so many F1 points left to gain
ROOM_POWER = 2 / 3  # under 1, as a low score is partly noise in the annotation
SLOPE_DEVIATION = 0.8  # between tasks, as a share of the usual slope
RECENT_MODELS, RECENT_ROUNDS = 6, 3  # older ones may have had other labels
POOR = 0.4  # F1; below it, the usual curve alone is no reason to stop


@dataclass(frozen=True)
class Advice:
    """Whether to go on, and why."""

    go_on: bool
    reason: str

    @property
    def text(self) -> str:
        """In a sentence."""
        return f"{'Another round is worth it' if self.go_on else 'You can stop'}: {self.reason}."


def advise(
    texts: int,
    tested: Mapping[int, Scores],
    suggested: Sequence[Scores],
    by_label: Mapping[str, int] | None = None,
) -> Advice:
    """Start from the usual slope, and correct it as far as the test set can.

    Args:
        texts: How many the model has learnt from.
        tested: The test scores of the models up to this one, by their number of texts.
        suggested: The scores of each round's suggestions.
        by_label: How many of the texts are annotated for each label. A late one has fewer.
    """
    curve = [(n, s.overall) for n, s in sorted(tested.items()) if s.overall.is_telling]
    known = curve[-1][1] if curve else _together(suggested[-RECENT_ROUNDS:])
    if not known.is_telling:
        return Advice(True, "too few spans are scored to tell how good the model is")
    slope = USUAL_SLOPE * (100 * (1 - known.f) / USUAL_ROOM) ** ROOM_POWER
    basis = "the usual learning curve" + ("" if curve else " and your corrections")
    if len(curve) > 1:
        slope = _corrected(slope, curve[-RECENT_MODELS:])
        basis = f"the test scores so far and {basis}"
    forecast = f"{STEP} more texts should add {_gain(slope, texts):.1f} F1, by {basis}"
    if _gain(slope, texts) >= WORTH_IT:
        return Advice(True, forecast)
    if len(curve) < 2 and known.f < POOR:
        return Advice(True, "the model gets most spans wrong, and no test scores show it is stuck")
    for label, own in (by_label or {}).items():
        if own <= texts - STEP and _gain(slope, max(own, 1)) >= WORTH_IT:
            return Advice(True, f"{printable(label)} was looked for in only {count(own, 'text')}")
    return Advice(False, forecast)


def _gain(slope: float, texts: int) -> float:
    """What `STEP` more texts add, in F1 points."""
    return slope * (texts**-0.5 - (texts + STEP) ** -0.5)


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

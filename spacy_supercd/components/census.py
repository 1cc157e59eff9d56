"""What a recogniser's settings take from its examples: how many spans a label has, how wide."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from ..models.span_model import WIDTHS

HEADROOM = 4  # a span may be this many times as wide as its label's are on average
MAX_HEADROOM = 20  # words beyond its widest, as time goes with width
LENIENCY = 3.0  # in logits, at one example a label

Widths = Mapping[str, Sequence[int]]  # of each label's gold spans


def max_width(widths: Widths) -> int:
    """The most words in a span: well above what the examples show."""
    room = (
        max(*each, min(round(HEADROOM * fmean(each)), max(each) + MAX_HEADROOM))
        for each in widths.values()
    )
    return max([WIDTHS, *room])


def leniency(widths: Widths, labels: Sequence[str]) -> list[float]:
    """What to add to each logit, as unseen mentions score lower than the few that were learnt.

    Returns:
        A number for "is a mention", for each label, and for "another mention".
    """
    usual = max(1.0, sum(map(len, widths.values())) / len(labels))
    shots = [min(usual, len(widths.get(label, ())) or usual) for label in labels]
    return [LENIENCY / each**0.5 for each in (usual, *shots)] + [0.0]

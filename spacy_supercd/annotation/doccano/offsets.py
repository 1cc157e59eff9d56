"""Doccano's web page counts UTF-16 code units, in which an emoji is two; Python counts one."""

from bisect import bisect_left, bisect_right
from itertools import accumulate

from ...corpus.records import CharSpan
from ...errors import SupercdError


def to_utf16(text: str, span: CharSpan) -> tuple[int, int]:
    """A span's start and end as Doccano stores them."""
    units = _units(text)
    return units[span.start], units[span.end]


def from_utf16(text: str, start: int, end: int, label: str) -> CharSpan:
    """The characters that a Doccano span touches."""
    units = _units(text)
    if not 0 <= start < end <= units[-1]:
        raise SupercdError(f"its {label} span, {start} to {end}, does not lie within the text")
    return CharSpan(bisect_right(units, start) - 1, bisect_left(units, end), label)


def _units(text: str) -> list[int]:
    return [0, *accumulate(2 if ord(character) > 0xFFFF else 1 for character in text)]

"""How Doccano stores spans. Its web page counts UTF-16 code units, in which an emoji is two."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate

from ..errors import SupercdError
from .records import CharSpan, Record

SKIP = "Skip this text"  # the label for a text that cannot be annotated


def to_utf16(text: str, spans: Iterable[CharSpan]) -> list[CharSpan]:
    """Spans as Doccano stores them."""
    units = _units(text)
    return [CharSpan(units[span.start], units[span.end], span.label) for span in spans]


def from_utf16(text: str, spans: Iterable[CharSpan]) -> list[CharSpan]:
    """The characters that Doccano's spans touch."""
    units, found = _units(text), []
    for span in spans:
        if not 0 <= span.start < span.end <= units[-1]:
            raise SupercdError(
                f"the span [{span.start}, {span.end}, {span.label!r}] "
                f"does not lie within the text's {len(text)} characters"
            )
        start, end = bisect_right(units, span.start) - 1, bisect_left(units, span.end)
        found.append(CharSpan(start, end, span.label))
    return found


def read_offsets(text: str, spans: list[CharSpan], *, exported: bool) -> list[CharSpan]:
    """The spans of a line in Doccano's shape, which scripts write too, counting as Python does.

    The reading that puts every span on whole words wins; if both or neither do, an export's is
    UTF-16.
    """
    converted = from_utf16(text, spans)
    if converted == spans or max(span.end for span in spans) > len(text):
        return converted
    # A drag in the web page often takes a space along.
    fitting = [
        each for each in (converted, spans) if all(_is_whole(text, s, exported) for s in each)
    ]
    if len(fitting) == 1 or exported:
        return [*fitting, converted][0]
    raise SupercdError(
        "Doccano may count an emoji as one character or as two, so these offsets are unclear. "
        'Write them as "spans": [[start, end, "LABEL"]], in Python characters.'
    )


def merge_members(records: Iterable[Record]) -> Iterator[Record]:
    """Join an export's files, one for each member, in which a text that they never saw is empty."""
    merged: dict[tuple, Record] = {}
    for record in records:
        key = (*record.places, record.text)
        if not record.from_doccano:
            yield record
        elif key not in merged or (record.spans and not merged[key].spans):
            merged[key] = record
        elif record.spans and {*record.spans} != {*((first := merged[key]).spans or [])}:
            note = f"conflict: {record.origin} has other spans for this text, and all are kept"
            spans = sorted({*record.spans, *(first.spans or [])})
            merged[key] = replace(first, spans=spans, notes=[*first.notes, note])
    yield from merged.values()


def _is_whole(text: str, span: CharSpan, is_sloppy: bool) -> bool:
    cuts_a_word = (
        0 < at < len(text) and text[at - 1 : at + 1].isalnum() for at in (span.start, span.end)
    )
    marked = text[span.start : span.end]
    return (is_sloppy or marked == marked.strip()) and not any(cuts_a_word)


def _units(text: str) -> list[int]:
    return [0, *accumulate(2 if ord(character) > 0xFFFF else 1 for character in text)]

"""Text files, which hold a text a line or hard-wrapped paragraphs."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from .files import File, Line
from .records import Place, Record, check_length, located

NARROWEST, WIDEST = 36, 160  # characters, in a line that was wrapped
WRAPPED = 0.7  # the share of full lines, among those that stop in the middle of a sentence

_SENTENCE_END = re.compile(r"""[.!?:。！？]["'”’)\]]*\s*$""")


def read_paragraphs(file: File, head: Sequence[Line]) -> Iterator[Record]:
    """Each line is a text, unless the first lines show that the file is hard-wrapped."""
    width = wrap_width([line.text for line in head])
    block: list[Line] = []
    start = size = 0
    for line in file.lines():
        if block and not (width and _runs_on(block[-1].text, line.text, width)):
            yield from _record(file, block, start)
            block, start, size = [], start + size, 0
        block.append(line)
        with located(file.origin(block[0].number)):
            check_length((size := size + len(line.text)) - 1)
    yield from _record(file, block, start)


def read_whole(file: File) -> Iterator[Record]:
    """The file as one text."""
    lines, size = [], 0
    for line in file.lines():
        lines.append(line)
        with located(file.where):
            check_length((size := size + len(line.text)) - 1)
    return _record(file, lines, 0)


def wrap_width(lines: Sequence[str]) -> int | None:
    """The width at which lines were wrapped, if they were."""
    lengths = sorted(len(line.rstrip()) for line in lines if line.strip())
    width = lengths[int(0.95 * len(lengths))] if lengths else 0  # an address may stick out
    full = [
        _is_full(line, following, width)
        for line, following in pairwise(lines)
        if line.strip() and following.strip() and not _SENTENCE_END.search(line)
    ]
    is_wrapped = NARROWEST <= width <= WIDEST and full and sum(full) >= WRAPPED * len(full)
    return width if is_wrapped else None


def _is_full(line: str, following: str, width: int) -> bool:
    """Whether the next word would hardly have fitted. Lines from a PDF are ragged."""
    return len(line.rstrip()) + 1 + len(following.split(maxsplit=1)[0][:15]) > 0.85 * width


def _runs_on(line: str, following: str, width: int) -> bool:
    if not line.strip() or not following.strip():
        return False
    continues = following.lstrip()[0].islower() and not _SENTENCE_END.search(line)
    return continues or _is_full(line, following, width)


def _record(file: File, lines: list[Line], start: int) -> Iterator[Record]:
    text = "".join(line.text for line in lines)
    if text.strip():
        place = Place(file.name, start + len(text) - len(text.lstrip()))
        yield Record(text.strip(), file.origin(lines[0].number), places=[place])

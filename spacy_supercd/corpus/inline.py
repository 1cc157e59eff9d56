"""Seeds as they are typed by hand, such as `She left [Inderkum High](SCHOOL)`."""

import re
from collections.abc import Iterator

from ..errors import SupercdError
from .files import File
from .records import CharSpan, Place, Record, declared_labels, located

SILENT = "no mark and no `# labels:` line, so it teaches nothing"

_LABEL = r"\s*(?P<label>\w[\w -]*?)\s*"  # no full stop or slash, so a Markdown link is no span
MARK = re.compile(rf"\]\({_LABEL}\)|\] \([A-Z][A-Z_ -]+\)")
_PART = re.compile(
    rf"\\(?P<escaped>[][()\\#])|(?P<open>\[)|\](?P<gap>\s*)\({_LABEL}\)|(?P<close>\])"
)
_MISTYPED = re.compile(
    r"""\[[^][()]+\([A-Z_]{2,}\)(?![^][]*\]\()  # [Oslo(CITY)
    | \]\([A-Z_]+[.,;]\) | \]\(\s*\)            # [Oslo](CITY.) and [Oslo]()
    | \]\([\w -]+(?![\w -]*[)./:#?])            # [Oslo](CITY
    | [])]\[[A-Z_]+\](?!\()                     # (Oslo)[CITY]""",
    re.VERBOSE,
)
_LEFTOVER = re.compile(r"\]\([^):]*\)|\w\([A-Z_]{2,}\)")


def read_inline(file: File) -> Iterator[Record]:
    """A text a line, annotated for the labels that it marks, or for those that the file lists."""
    declared = None
    for number, line in file.filled_lines():
        if (labels := declared_labels(line)) is not None:
            declared = labels
        elif MARK.search(line) or not re.match(r"#+(\s|$)", line):
            with located(origin := file.origin(number)):
                text, spans = parse_markup(line)
            labels = sorted({*(declared or []), *(span.label for span in spans)})
            notes = [] if labels else [SILENT]
            if leftover := _LEFTOVER.search(re.sub(r"\\.", "_", MARK.sub("", line))):
                notes.append(f"dropped, if it is meant as a span: {leftover[0]!r} stays text")
            place = Place(f"{file.name}:{number}")
            yield Record(
                text, origin, spans, labels, places=[place], notes=notes, implied=declared is None
            )


def parse_markup(line: str) -> tuple[str, list[CharSpan]]:
    """The text and its spans, which may nest. Other brackets stay, and a backslash escapes one."""
    if typo := _MISTYPED.search(re.sub(r"\\.", "_", line)):
        raise SupercdError(f"cannot read {typo[0]!r}; a span is typed as [Oslo](CITY)")
    pieces: list[str] = []
    opened, marks, done = list[int](), [], 0  # an opening bracket is known by its place in `pieces`
    for part in _PART.finditer(line):
        pieces.append(line[done : part.start()])
        done = part.end()
        if part["label"]:
            if not opened or (part["gap"] and not part["label"].isupper()):
                raise SupercdError(
                    f"cannot read {part[0]!r}; a span is typed as [Oslo](CITY), "
                    "and a bracket that is text as \\]"
                )
            pieces[first := opened.pop()] = ""
            marks.append((first, len(pieces), part["label"]))
            continue
        if part["open"]:
            opened.append(len(pieces))
        elif part["close"] and opened:
            opened.pop()
        pieces.append(part["escaped"] or part[0])
    offsets = [0]
    for piece in pieces:
        offsets.append(offsets[-1] + len(piece))
    spans = [CharSpan(offsets[first], offsets[last], label) for first, last, label in marks]
    return "".join(pieces) + line[done:], spans

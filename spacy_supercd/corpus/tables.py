"""Raw text in a column of a CSV or TSV file."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, tee

from ..errors import SupercdError
from .files import MAX_LINE, File
from .records import Place, Record

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # in a table of one column, a comma belongs to the text
TITLE_LINES = 50  # how far down the header may be


@dataclass
class Columns:
    """The columns, or the keys of a JSONL line, that hold a text and its id."""

    text: str = "text"
    id: str = ""  # empty: "id" if there is one, or else the file's name and line

    def __post_init__(self) -> None:
        self.text, self.id = self.text.strip().lower(), self.id.strip().lower()


def read_table(file: File, columns: Columns, *, raw: bool) -> Iterator[Record]:
    """Read the rows below the one that names the text column; if `raw`, also those with no text."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    skipped, separator, header = _find_header(file, columns)
    # Offsets in raw text must hold in the cell as other programs read it.
    lines, copies = tee(line.text for line in islice(file.lines(exact=raw), skipped, None))
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number, column = skipped + 1, header.index(columns.text)
    try:
        for row in rows:
            own = list(islice(copies, skipped + rows.line_num + 1 - number))
            if any(cell.strip() for cell in row[len(header) :]):
                raise csv.Error(f"{len(row)} fields under a header of {len(header)}")
            cells = dict(zip(header, chain(row, [""] * len(header)), strict=False))
            content = "".join(row) if raw else cells[columns.text]
            if content.strip() and _names(row) != header:  # joined files repeat it
                name = cells.get(columns.id or "id", "").strip() or f"{file.name}:{number}"
                place = Place(name, _indent(own, separator, column, cells[columns.text]))
                yield Record(cells[columns.text], file.origin(number), places=[place])
            number = skipped + rows.line_num + 1
    except csv.Error as error:
        raise SupercdError(
            f"{file.origin(number)}: cannot read the row ({error}). A text that holds the "
            'separator or a " must stand in quotes, with each " in it doubled.'
        ) from None


def _indent(lines: list[str], separator: str, column: int, text: str) -> int:
    """The spaces before a row's text, which we pass over and a strict reader counts."""
    cell = "".join(next(csv.reader(lines, delimiter=separator))[column : column + 1])
    return len(cell) - len(text) if cell.lstrip(" ") == text else 0


def _find_header(file: File, columns: Columns) -> tuple[int, str, list[str]]:
    """The number of the header's line, the separator, and the columns' names."""
    found = []
    for number, line in islice(file.lines(), TITLE_LINES):
        readings = {each: _names(next(csv.reader([line], delimiter=each))) for each in SEPARATORS}
        found += [(columns.text in names, number, sep, names) for sep, names in readings.items()]
        if any(named for named, *_ in found):
            break
    _, number, separator, header = max(
        found, key=lambda each: (each[0], len(each[3]), -each[1]), default=(False, 1, "", [])
    )
    for wanted, setting in ((columns.text, "text_column"), (columns.id, "id_column")):
        if wanted and header.count(wanted) != 1:
            raise SupercdError(
                f"{file.origin(number)}: expected one column named {wanted!r}, found "
                f"{[name[:30] for name in header[:20]]}. Add a header, or name the "
                f"column, in any letter case, as {setting} in project.yml or with "
                f"--{setting.replace('_', '-')}."
            )
    return number, separator if len(header) > 1 else NO_SEPARATOR, header


def _names(row: list[str]) -> list[str]:
    return [cell.strip().strip('\ufeff"').lower() for cell in row]

"""A few terms for each label, with which a project can start from no annotated sentence."""

import csv
import re
from pathlib import Path

from ..errors import SupercdError
from .files import File
from .records import label_key

Terms = dict[str, list[str]]


def read_terms(path: Path) -> Terms:
    """Read lines such as `DISH: ramen, pad thai, "fish, chips and peas"`."""
    file, terms, spellings = File.at(path), Terms(), dict[str, str]()
    for number, line in file.filled_lines():
        if line.startswith("#") or not line.strip(",;"):
            continue
        label, *listed = (part.strip() for part in re.split("[:：\t]", line, maxsplit=1))
        separators = re.sub(r'("[^"]*")|[;\t，、]', lambda found: found[1] or ",", "".join(listed))
        row = next(csv.reader([separators], skipinitialspace=True))
        found = [" ".join(term.split()) for term in row if term.strip()]
        if not label or not found or re.search('[",;]', label):
            raise SupercdError(
                f"{file.origin(number)}: expected a line such as DISH: ramen, paella"
            )
        label = spellings.setdefault(label_key(label), label)
        terms[label] = list(dict.fromkeys([*terms.get(label, []), *found]))
    return terms

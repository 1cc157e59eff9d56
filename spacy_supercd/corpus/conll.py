"""A token a line with its IOB tag, and a blank line after each sentence."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import groupby, zip_longest
from typing import Any

from spacy.tokens import Doc
from spacy.training import iob_to_biluo, tags_to_entities

from ..errors import SupercdError
from .alignment import word_spans
from .files import File, Line
from .gold import gold_spans
from .jsonl import read_places
from .records import CharSpan, Place, Record, check_length, declared_labels, located

CHUNKS = {
    "ADJP",
    "ADVP",
    "CONJP",
    "INTJ",
    "LST",
    "NC",
    "NP",
    "PC",
    "PP",
    "PRT",
    "SBAR",
    "UCP",
    "VC",
    "VP",
}
HEADERS = {"label", "labels", "ner", "ner_tag", "ner_tags", "tag", "tags"}
AS_IOB = dict(zip("BIELSUM", "BIIIBBI", strict=True))  # from BIOES, BILOU and BMES

_TAG = re.compile(r"O|(O\|)*[BIELSUM][-_]\S.*", re.I)
_NESTED = re.compile(r"\|(?=[BI]-|O\|)")
_FIELD = re.compile(r'# (text|annotated_for|places) = (["[].*)')


def is_conll(head: Sequence[Line]) -> bool:
    """Whether a file's first lines end in tags, whatever its name."""
    rows = [_cells(line.text) for line in head if line.text.strip() and line.text[0] != "#"]
    tags = [row[-1] for row in rows if len(row) > 1 and re.fullmatch(r"O|[BI]-\S+", row[-1])]
    return len(tags) > 0.7 * len(rows)


def read_conll(file: File) -> Iterator[Record]:
    """Read the first column as tokens, and every column of entity tags."""
    declared = None
    for lines in _sentences(file):
        rows, fields = list[list[str]](), dict[str, Any]()
        for number, line in lines:
            with located(file.origin(number)):
                if (labels := declared_labels(line)) is not None:
                    declared = labels
                elif field := _FIELD.fullmatch(line.strip()):
                    fields[field[1]] = _json(field[2])
                else:
                    rows += _rows(line, is_first=not rows)
        if rows:
            with located(origin := file.origin(first := lines[0].number)):
                words, spans = _sentence(rows)
                text = str(fields.get("text") or " ".join(words))
                places = read_places(fields.get("places", [Place(f"{file.name}:{first}")]))
                labels = fields.get("annotated_for", declared)
                yield Record(text, origin, word_spans(text, words, spans), labels, words, places)


def write_conll(entries: Iterable[tuple[Record, Doc]]) -> Iterator[str]:
    """IOB2, with nested tags joined by "|". Comments keep what the columns cannot."""
    for record, doc in entries:
        layers: list[dict[int, str]] = []
        for span in sorted(gold_spans(doc), key=lambda each: (each.start, -each.end)):
            layer = next((each for each in layers if span.start not in each), None)
            if layer is None:
                layers.append(layer := {})
            layer |= {token.i: f"I-{span.label_}" for token in span}
            layer[span.start] = f"B-{span.label_}"
        places = [asdict(place) for place in record.places]
        fields = {"text": record.text, "annotated_for": record.labels, "places": places}
        yield from (f"# {k} = {json.dumps(v)}\n" for k, v in fields.items() if v is not None)
        for token in doc:
            if not token.is_space:
                tags = "|".join(layer.get(token.i, "O") for layer in layers)
                yield f"{token.text}\t{re.sub(r'([|]O)+$', '', tags) or 'O'}\n"
        yield "\n"


def _sentences(file: File) -> Iterator[list[Line]]:
    for is_blank, lines in groupby(file.lines(), lambda line: not line.text.strip()):
        sentence, size = list[Line](), 0
        for line in () if is_blank else lines:
            if _is_one_line(line.text):
                yield [line]
                continue
            sentence.append(line)
            with located(file.origin(sentence[0].number)):
                check_length(size := size + len(line.text.split(maxsplit=1)[0]))
        yield sentence


def _is_one_line(line: str) -> bool:
    """Whether it is a whole sentence, as spaCy's `.iob` files have it: `in|O Oslo|B-LOC`."""
    return all("|" in each and _TAG.fullmatch(each.rpartition("|")[2]) for each in line.split())


def _cells(line: str) -> list[str]:
    cells = line.split("\t") if "\t" in line.strip() else line.split()
    return [cell.strip() for cell in cells if cell.strip()]


def _rows(line: str, is_first: bool) -> list[list[str]]:
    if _is_one_line(line):
        return [item.split("|") for item in line.split()]
    cells = _cells(line.lstrip("\ufeff"))
    if len(cells) > 1 and _TAG.fullmatch(cells[-1]):
        return [] if cells[0] == "-DOCSTART-" else [cells]
    if line.startswith(("#", "-DOCSTART-")) or (is_first and cells[-1].lower() in HEADERS):
        return []
    raise SupercdError(
        f"expected a token and then O, B-LABEL or I-LABEL, found {line.strip()[:80]!r}"
    )


def _sentence(rows: list[list[str]]) -> tuple[list[str], list[CharSpan]]:
    """The words, and the spans in token offsets."""
    if len({len(row) for row in rows}) > 1:
        raise SupercdError("the lines of this sentence differ in their number of columns")
    words, *columns = zip(*rows, strict=True)
    if (
        len(columns) > 1
        and all(map(str.isdecimal, words))
        and not all(map(_TAG.fullmatch, columns[0]))
    ):
        if len(set(words)) not in (1, len(words)):
            raise SupercdError("its first column numbers sentences: put a blank line after each")
        words, *columns = columns if len(words) > 1 or int(words[0]) < 2 else (words, *columns)
    spans = []
    for column in columns:
        if all(map(_TAG.fullmatch, column)):
            layers = zip_longest(*map(_NESTED.split, column), fillvalue="O")
            found = [span for layer in layers for span in _spans(layer)]
            # CoNLL-2003 has phrase chunks in the column before its entities.
            spans += [span for span in found if column is columns[-1] or span.label not in CHUNKS]
    return list(words), spans


def _spans(tags: Sequence[str]) -> list[CharSpan]:
    iob = [f"{AS_IOB[tag[0].upper()]}-{tag[2:]}" if tag[1:] else "O" for tag in tags]
    entities = tags_to_entities(iob_to_biluo(iob))
    return [CharSpan(first, last + 1, label) for label, first, last in entities]


def _json(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return None  # another program's comment, such as a sentence that starts with a quote

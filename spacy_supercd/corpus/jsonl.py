"""The shapes of a JSONL line: Doccano's, Prodigy's, spaCy's and token lists."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..errors import SupercdError, explain
from .alignment import word_spans
from .doccano import SKIP, read_offsets
from .files import File
from .gold import SPANS_KEY
from .records import CharSpan, Place, Record, located
from .tables import Columns

SPAN_KEYS = ("spans", "label", "labels", "entities", "ents", "annotations")

Row = dict[str, Any]

_OFFSETS = TypeAdapter(tuple[int, int])
_PLACES = TypeAdapter(list[Place])


def read_jsonl(file: File, columns: Columns, *, raw: bool) -> Iterator[Record]:
    """Read one object a line. If `raw`, no annotation is looked at."""
    declared = None
    for origin, number, row in read_rows(file):
        with located(origin):
            if list(row) == ["annotated_for"]:
                declared = _labels(row)
                continue
            is_blank = raw and row.get(columns.text, "") is None  # as pandas writes an empty cell
            text, words = ("", None) if is_blank else _text(row, columns.text)
            fields = {} if raw else _annotation({"annotated_for": declared, **row}, text, words)
            places = _places(row, columns, f"{file.name}:{number}")
            yield Record(text, origin, words=words, places=places, **fields)


def read_rows(file: File) -> Iterator[tuple[str, int, Row]]:
    """Each line's origin, its number, and its object with the keys in lower case."""
    for number, line in file.filled_lines():
        with located(origin := file.origin(number)):
            row = _parse(line)
        yield origin, number, {key.strip().lower(): value for key, value in row.items()}


def write_jsonl(records: Iterable[Record]) -> Iterator[str]:
    """The lines that `read_jsonl` reads as these records."""
    for record in records:
        row = {
            "id": record.places[0].id if record.places else None,
            "text": record.text,
            "spans": [asdict(span) for span in record.spans or []],
            "annotated_for": record.labels,
            "places": [asdict(place) for place in record.places],
        }
        # Escaped, as U+2028 and U+0085 end a line for many readers.
        yield json.dumps(row | ({"words": record.words} if record.words else {})) + "\n"


def read_places(value: object) -> list[Place]:
    """The `places` of an export."""
    try:
        return _PLACES.validate_python(value)
    except ValidationError as error:
        raise SupercdError(f"places.{explain(error)}") from None


def _parse(line: str) -> Row:
    try:
        parsed = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise SupercdError(
            f"not valid JSON ({str(error).replace('line 1 ', '')}); "
            "each line must hold one whole object"
        ) from None
    match parsed:
        case dict():
            return parsed
        case [str(text), dict(annotation)]:  # spaCy's training pairs
            return {"text": text, **annotation}
    raise SupercdError('expected an object such as {"text": "...", "spans": [...]} on each line')


def _text(row: Row, column: str) -> tuple[str, list[str] | None]:
    text = row.get(column, row.get("data"))  # the name in Doccano 1.3 to 1.6
    if isinstance(text, str):
        return text, row["words"] if "annotated_for" in row and _is_strings(
            row.get("words")
        ) else None
    if _is_strings(row.get("tokens")):
        return " ".join(row["tokens"]), row["tokens"]
    raise SupercdError(f'expected a "{column}" string or a "tokens" list, found keys {list(row)}')


def _places(row: Row, columns: Columns, default: str) -> list[Place]:
    if "annotated_for" in row and "places" in row:
        return read_places(row["places"])
    meta = row["meta"] if isinstance(row.get("meta"), dict) else {}  # where Prodigy keeps it
    name = row.get(columns.id or "id", meta.get(columns.id or "id"))
    if name is None and columns.id:
        raise SupercdError(f'expected an id under "{columns.id}", found keys {list(row)}')
    return [Place(default if name is None else str(name))]


def _labels(row: Row) -> list[str] | None:
    if row["annotated_for"] is not None and not _is_strings(row["annotated_for"]):
        raise SupercdError('"annotated_for" must be a list of labels')
    return row["annotated_for"] and [label.strip() for label in row["annotated_for"]]


def _annotation(row: Row, text: str, words: list[str] | None) -> dict[str, Any]:
    """The fields of a `Record` that tell of its annotation."""
    if row.get("answer") in ("reject", "ignore"):
        return {"notes": [f"dropped: Prodigy's answer for this text is {row['answer']!r}"]}
    if not (lists := span_lists(row)) and row.get("answer") != "accept":
        return {}
    items = [item for each in lists.values() for item in each]
    rejected = [item for item in items if isinstance(item, dict) and item.get("answer") == "reject"]
    spans = [parse_span(item) for item in items if item not in rejected]
    if any(span.label == SKIP for span in spans):
        return {"notes": ["dropped: this text was skipped in Doccano"]}
    exported = "comments" in row or "data" in row or any("start_offset" in each for each in items)
    from_doccano = exported or "label" in lists or "labels" in lists
    if words and words == row.get("tokens"):
        spans = word_spans(text, words, spans)
    elif from_doccano:
        spans = read_offsets(text, spans, exported=exported)
    notes = [f"dropped: {parse_span(each).describe(text)} was rejected" for each in rejected]
    if "comments" in row and not spans and row["annotated_for"] is None:
        notes.append(
            "no span: a negative example, unless the export has texts that nobody approved"
        )
    # In Prodigy's binary view, "accept" is about the spans that were shown, and not the rest.
    labels = [] if row.get("_view_id") == "ner" else _labels(row)
    return {"spans": spans, "labels": labels, "notes": notes, "from_doccano": from_doccano}


def span_lists(row: Row) -> dict[str, list]:
    """The lists of spans in a line, by key."""
    groups = row.get("spans")
    if isinstance(groups, dict) and "start" not in groups:  # from `Doc.to_json`
        row = {"spans": groups[SPANS_KEY]} if SPANS_KEY in groups else {"ents": row.get("ents")}
    if not isinstance(row.get("spans"), list | None):
        raise SupercdError('"spans" must be a list of spans, in square brackets')
    # A classification data set has its classes under "label" or "labels": those are no spans.
    lists = {
        key: row[key]
        for key in SPAN_KEYS
        if isinstance(row.get(key), list)
        and not (key.startswith("label") and row[key] and _is_strings(row[key]))
    }
    # In Doccano's export, any other list is what was once imported.
    return {"label": lists["label"]} if "comments" in row and "label" in lists else lists


def parse_span(item: object) -> CharSpan:
    """A span in any of its shapes, with its offsets as they stand."""
    if isinstance(item, dict):
        item = {key.lower(): value for key, value in item.items()}
    match item:
        case (
            [start, end, str(label)]
            | {"start": start, "end": end, "label": str(label)}
            | {"start_offset": start, "end_offset": end, "label": str(label)}
        ):
            # Spreadsheets and pandas write 3 as "3" or 3.0.
            with suppress(ValidationError):
                return CharSpan(*_OFFSETS.validate_python((start, end)), label.strip())
        case {"start_offset": _, "label": int(number)}:
            raise SupercdError(
                f"the label {number} is an id that only its Doccano server can name. "
                'Export again as "JSONL(Text label)".'
            )
    raise SupercdError(
        f"cannot read the span {json.dumps(item, ensure_ascii=False)[:200]}; "
        'write [0, 5, "LABEL"] or {"start": 0, "end": 5, "label": "LABEL"}'
    )


def _is_strings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and item for item in value)

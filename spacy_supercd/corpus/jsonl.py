"""The shapes of a JSONL line: Doccano's, Prodigy's, spaCy's and token lists."""

import json
from contextlib import suppress
from itertools import accumulate
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..errors import SupercdError
from .gold import SPANS_KEY
from .records import CharSpan, Record, check_spans

SPAN_KEYS = ("spans", "label", "labels", "entities", "ents")

_OFFSETS = TypeAdapter(tuple[int, int])


def parse_line(line: str, origin: str, *, raw: bool) -> Record:
    """Read one JSON object as a record. If `raw`, only its text is looked at."""
    try:
        row = json.loads(line)
    except json.JSONDecodeError as error:
        raise SupercdError(
            f"not valid JSON ({error.msg}, column {error.colno}); "
            "each line must hold one whole object"
        ) from None
    if not isinstance(row, dict):
        raise SupercdError('expected an object such as {"text": "...", "spans": [...]}')
    row = {key.strip().lower(): value for key, value in row.items()}
    text, words, spans = row.get("text"), None, None if raw else _spans(row)
    if text is None and _is_strings(row.get("tokens")):
        words = row["tokens"]
        text = " ".join(words)
        spans = spans and _from_token_offsets(words, spans)
    if not isinstance(text, str):
        raise SupercdError(f'expected a "text" string or a "tokens" list, found keys {list(row)}')
    check_spans(text, spans or [])
    labels = None if raw else row.get("annotated_for")
    if labels is not None and not _is_strings(labels):
        raise SupercdError('"annotated_for" must be a list of labels')
    return Record(text, origin, spans, labels, words)


def _spans(row: dict[str, Any]) -> list[CharSpan] | None:
    """The line's spans, or None if it makes no claim about any."""
    if row.get("answer") in ("reject", "ignore"):  # Prodigy keeps the spans that it turned down
        return None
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
    if not lists:
        return [] if row.get("answer") == "accept" else None
    spans = [_span(item) for items in lists.values() for item in items]
    from_doccano = any(
        key.startswith("label") or (isinstance(item, dict) and "start_offset" in item)
        for key, items in lists.items()
        for item in items
    )
    if (
        from_doccano
        and max(str(row.get("text"))[: max(s.end for s in spans)], default="") > "\uffff"
    ):
        raise SupercdError(
            "Doccano may count an emoji as one character or as two, so these offsets are unclear. "
            'Write them as "spans": [[start, end, "LABEL"]], in Python characters.'
        )
    return spans


def _span(item: object) -> CharSpan:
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
    raise SupercdError(
        f"cannot read the span {json.dumps(item, ensure_ascii=False)}; "
        'write [0, 5, "LABEL"] or {"start": 0, "end": 5, "label": "LABEL"}'
    )


def _from_token_offsets(words: list[str], spans: list[CharSpan]) -> list[CharSpan]:
    for span in spans:
        if not 0 <= span.start < span.end <= len(words):
            raise SupercdError(
                f"the span [{span.start}, {span.end}, {span.label!r}] "
                f"does not lie within the line's {len(words)} tokens"
            )
    starts = [0, *accumulate(len(word) + 1 for word in words)]
    return [CharSpan(starts[span.start], starts[span.end] - 1, span.label) for span in spans]


def _is_strings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and item for item in value)

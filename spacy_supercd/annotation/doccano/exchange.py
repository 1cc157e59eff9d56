"""Rounds through Doccano's own import and export pages, for those with no access to its API."""

import json
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from ...corpus.doccano import SKIP, to_utf16
from ...corpus.files import find_files
from ...corpus.jsonl import parse_span, read_rows, span_lists
from ...corpus.records import CharSpan, located
from ...errors import SupercdError
from ...util import printable, write_atomically
from ..decisions import Decisions
from ..rounds import Answer, Round
from .looks import label_fields
from .pull import read_marks, settle
from .push import meta

logger = logging.getLogger("spacy_supercd")


def write_import(
    path: Path, rounds: Sequence[Round], labels: list[str], decisions: Decisions
) -> Path:
    """Write the pending texts, and return the file of labels that is written beside them."""
    lines = []
    for each in rounds:
        for task in each.pending:
            task.pushed_with = task.pushed_with or labels
            spans = to_utf16(task.text, decisions.relabel(task.suggestions))
            row = {"text": task.text, "label": list(map(astuple, spans)), **meta(each, task)}
            lines.append(json.dumps(row) + "\n")
        each.save()
    types: list[dict[str, Any]] = []
    for label in (*labels, SKIP):
        types.append(label_fields(label, types))
    write_atomically(labels_path := path.with_suffix(".labels.json"), json.dumps(types, indent=1))
    write_atomically(path, "".join(lines))
    return labels_path


class Export:
    """An export of approved texts, as an annotator."""

    def __init__(self, path: Path) -> None:
        # For each text's key: where each copy is, its text and its spans
        self.copies = defaultdict[str, list[tuple[str, Any, list[CharSpan]]]](list)
        for file in find_files(path):
            for origin, _, row in read_rows(file):
                with located(origin):
                    marks = [parse_span(item) for each in span_lists(row).values() for item in each]
                text = row.get("text", row.get("data"))
                self.copies[str(row.get("supercd"))].append((origin, text, marks))
        self.path = path

    def collect(self, rounds: Sequence[Round], labels: list[str]) -> None:
        """Record the texts that the export holds. Nothing is saved unless all of it can be read."""
        ours = [(task, self.copies[each.key(task)]) for each in rounds for task in each.tasks]
        if not any(copies for _, copies in ours):
            raise SupercdError(f"{self.path}: it has no text that `supercd push --file` wrote.")
        found = {mark.label for _, copies in ours for *_, marks in copies for mark in marks}
        for task, copies in ours:
            versions = set()
            for origin, text, marks in copies:
                if text != task.text:
                    logger.warning("%s: not pulled, as its text was edited in Doccano", origin)
                    continue
                with located(origin):
                    versions.add(tuple(read_marks(text, marks)))
            if len(versions) > 1:
                logger.warning("Not pulled, as its annotators disagree: %s", printable(task.text))
            elif versions:
                # A label that is nowhere in the file may have been deleted or renamed in Doccano.
                known = [label for label in task.pushed_with or [] if label in found]
                kept = [
                    s for s in (task.answer.spans if task.answer else []) if s.label not in found
                ]
                spans = sorted([*versions.pop(), *kept])
                settle(task, Answer(spans=spans, annotated_for=known, annotator="doccano"))
        for each in rounds:
            each.save()

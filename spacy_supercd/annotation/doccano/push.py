"""Send texts to Doccano. A push can be repeated, or cut off anywhere, and adds nothing twice."""

from collections.abc import Sequence
from typing import Any

from ...corpus.doccano import to_utf16
from ...corpus.records import CharSpan
from ...util import progress
from ..rounds import Round, Task
from .links import Sent
from .remote import Remote, by_key


def push(
    remote: Remote, rounds: Sequence[Round], labels: list[str], *, refill: bool = False
) -> None:
    """Send the pending texts that the server lacks; with `refill`, those that are done too."""
    label_ids, examples = remote.write_labels(labels), by_key(remote.examples())
    wanted = [
        (each, task, record)
        for each in rounds
        for task, record in each.records(remote.decisions)
        if task.status == "pending" or (refill and task.answer)
    ]
    for each in rounds:
        new = [task for task in each.pending if each.key(task) not in examples]
        if any(task.pushed_with != labels for task in new):
            for task in new:
                task.pushed_with = labels
            each.save()
    for each, task, record in wanted:
        if each.key(task) not in examples:
            known = labels if record.labels is None else record.labels
            ids = [label_ids[label] for label in known if label in label_ids]
            remote.link.texts[each.key(task)] = Sent(labels=ids, stale=bool(task.answer))
    remote.save()
    for each, task, record in progress(wanted, "Pushing"):
        key, path = each.key(task), f"{remote.path}/examples"
        if key not in examples:
            examples[key] = remote.client.post(path, text=task.text, meta=meta(each, task))
        sent = remote.link.texts.setdefault(key, Sent())
        if not sent.complete and not examples[key]["is_confirmed"]:
            suggestions = remote.decisions.relabel(task.suggestions)
            spans = suggestions if record.spans is None else record.spans
            _mark(remote, examples[key], task, spans, label_ids)
            if task.answer and sent.stale:
                remote.client.post(f"{path}/{examples[key]['id']}/states")
            sent.complete = True
            remote.save()


def meta(current: Round, task: Task) -> dict[str, str]:
    """What Doccano shows beside a text. All texts have the same keys, or a file import fails."""
    why = f"{task.reason} ({task.mention})" if task.mention else task.reason
    return {"why": why, "supercd": current.key(task)}


def _mark(
    remote: Remote, example: Any, task: Task, spans: list[CharSpan], label_ids: dict[str, int]
) -> None:
    """Add the spans that an example lacks."""
    if not spans or example["text"] != task.text:
        return
    path = f"{remote.path}/examples/{example['id']}/spans"
    present = [(mark["start_offset"], mark["end_offset"]) for mark in remote.client.get(path)]
    for span in to_utf16(task.text, spans):
        if (span.start, span.end) in present:
            present.remove((span.start, span.end))
        elif label := label_ids.get(span.label):
            remote.client.post(path, start_offset=span.start, end_offset=span.end, label=label)

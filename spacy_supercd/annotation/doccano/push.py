"""Send texts to Doccano. A push can be repeated, or cut off anywhere, and adds nothing twice."""

from collections.abc import Sequence
from typing import Any

from ...corpus.doccano import to_utf16
from ...corpus.records import Record
from ...util import progress
from ..rounds import Round, Task
from .links import Sent
from .remote import Remote, by_key, stored_marks

SAVE_EVERY = 50  # texts; one that is not noted as complete is only looked at again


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
    try:
        for number, (each, task, record) in enumerate(progress(wanted, "Pushing"), 1):
            key, path = each.key(task), f"{remote.path}/examples"
            if key not in examples:
                posted = remote.client.post(path, text=task.text, meta=meta(each, task))
                examples[key] = posted | {"spans": []}  # which saves asking
            _complete(
                remote,
                examples[key],
                remote.link.texts.setdefault(key, Sent()),
                task,
                record,
                label_ids,
            )
            if number % SAVE_EVERY == 0:
                remote.save()
    finally:
        remote.save()


def meta(current: Round, task: Task) -> dict[str, str]:
    """What Doccano shows beside a text. All texts have the same keys, or a file import fails."""
    return {"why": task.why, "supercd": current.key(task)}


def _complete(
    remote: Remote, example: Any, sent: Sent, task: Task, record: Record, label_ids: dict[str, int]
) -> None:
    """Add the spans that an example lacks, and confirm it if it is annotated already."""
    if sent.complete or example["is_confirmed"] or example["text"] != task.text:
        return
    path = f"{remote.path}/examples/{example['id']}"
    spans = remote.decisions.relabel(task.suggestions) if record.spans is None else record.spans
    marks = [
        (s.start, s.end, label_ids[s.label])
        for s in to_utf16(task.text, spans)
        if s.label in label_ids
    ]
    if marks and "spans" not in example:
        example["spans"] = remote.client.get(f"{path}/spans")
    present = {mark[:2] for mark in stored_marks(example.get("spans", []))}
    for start, end, label in marks:
        if (start, end) not in present:
            remote.client.post(f"{path}/spans", start_offset=start, end_offset=end, label=label)
    if task.answer and sent.stale:
        remote.client.post(f"{path}/states")
        sent.example, sent.seen, sent.stale = example["id"], sorted(marks), False
    sent.complete = True

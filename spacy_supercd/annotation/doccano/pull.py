"""Take in what changed in Doccano. A text that the server lacks stays as it is."""

import logging
from collections.abc import Sequence
from typing import Any

from ...corpus.alignment import trim
from ...corpus.doccano import SKIP, from_utf16
from ...corpus.records import CharSpan
from ...errors import SupercdError
from ...util import printable, progress
from ..rounds import Answer, Round, Task
from .links import Mark, Sent
from .remote import Remote, by_key, stored_marks

logger = logging.getLogger("spacy_supercd")


class Pull:
    """Doccano as an annotator."""

    def __init__(self, remote: Remote) -> None:
        self.remote = remote
        self.names: dict[int, str] = {}  # of the labels that the server still has
        self.members: dict[int, str] = {}

    def collect(self, rounds: Sequence[Round], labels: list[str]) -> None:
        """Record confirmed texts, later edits, skips, and confirmations that were taken back."""
        remote, examples = self.remote, by_key(self.remote.examples())
        keys = (each.key(task) for each in rounds for task in each.tasks)
        confirmed = [key for key in keys if key in examples and examples[key]["is_confirmed"]]
        marks = {key: self._get(examples[key], "spans") for key in progress(confirmed, "Pulling")}
        # After the spans, so that a label which is deleted meanwhile is seen to be gone.
        self.names = {each["id"]: remote.link.labels[each["id"]] for each in remote.read_labels()}
        self.members = {
            each["user"]: each["username"] for each in remote.client.get(f"{remote.path}/members")
        }
        before = remote.link.model_dump_json()
        for each in rounds:
            tasks = [task.model_copy(deep=True) for task in each.tasks]
            for task in each.tasks:
                key = each.key(task)
                if key not in examples:
                    continue
                sent = remote.link.texts.setdefault(key, Sent())
                if key in marks:
                    self._take(task, examples[key], marks[key], sent)
                else:
                    _reopen(task, examples[key], sent)
            if tasks != each.tasks:
                each.save()
        if before != remote.link.model_dump_json():
            remote.count_pull()
            remote.save()

    def _take(self, task: Task, example: Any, marks: list[Any], sent: Sent) -> None:
        stored = stored_marks(marks)
        # Deleting a label deletes its spans and leaves the texts confirmed. That is no edit.
        before = sent.seen and [mark for mark in sent.seen if mark[2] in self.names]
        if stored == before and task.status != "pending" and not sent.stale:
            return
        # No spans is also the reply for a text that was deleted since the listing.
        if not (states := self._get(example, "states")["results"]):
            return
        try:
            spans = self._read_spans(task, example, stored)
        except SupercdError as error:
            logger.warning("Not pulled, as %s: %s", error, printable(task.text))
            return
        user = states[0]["confirmed_by"]
        answer = Answer(
            spans=spans,
            annotated_for=sorted(self.names[each] for each in sent.labels if each in self.names),
            annotator="doccano",
            by=self.members.get(user, f"user {user}"),
        )
        if sent.stale and task.answer:
            self._shelve(task, answer)
        else:
            settle(task, answer)
        sent.example, sent.seen, sent.stale = example["id"], stored, False

    def _read_spans(self, task: Task, example: Any, stored: list[Mark]) -> list[CharSpan]:
        """The text's spans, with those that were pulled for a label which is now deleted."""
        if any(self.names.get(label) == SKIP for *_, label in stored):
            return [CharSpan(0, len(task.text), SKIP)]
        if example["text"] != task.text:
            raise SupercdError("its text was edited in Doccano, which leaves spans out of place")
        if any(label not in self.names for *_, label in stored):
            raise SupercdError("one of its spans has a label from another project")
        spans = read_marks(
            task.text, [CharSpan(start, end, self.names[n]) for start, end, n in stored]
        )
        name, known = self.remote.decisions.name, self.remote.link.labels
        deleted = {name(label) for number, label in known.items() if number not in self.names}
        kept = [
            old
            for old in (task.answers[-1].spans if task.answers else [])
            if name(old.label) in deleted
            and not any(name(new.label) == name(old.label) and new.overlaps(old) for new in spans)
        ]
        return sorted(spans + kept)

    def _shelve(self, task: Task, answer: Answer) -> None:
        """Keep an answer that is probably older than ours, where it does not count."""
        relabel = self.remote.decisions.relabel
        if all(relabel(answer.spans) != relabel(each.spans) for each in task.answers):
            task.answers.insert(-1, answer)
            logger.warning("Kept our own answer, and not the server's: %s", printable(task.text))

    def _get(self, example: Any, part: str) -> Any:
        return self.remote.client.get(f"{self.remote.path}/examples/{example['id']}/{part}")


def read_marks(text: str, marks: list[CharSpan]) -> list[CharSpan]:
    """From Doccano's offsets to ours, less the whitespace that a sloppy drag takes along."""
    spans = {trim(text, span) for span in from_utf16(text, marks)}
    for span in (blank := {span for span in spans if span.start == span.end}):
        logger.warning("Dropped a %s span on whitespace: %s", span.label, printable(text))
    return sorted(spans - blank)


def settle(task: Task, answer: Answer) -> None:
    """Record an answer, unless it says to skip the text."""
    if any(span.label == SKIP for span in answer.spans):
        task.status = "skipped"
    else:
        task.record(answer)


def _reopen(task: Task, example: Any, sent: Sent) -> None:
    """Only a confirmation that we saw on this very example can be taken back."""
    from_there = task.answer.annotator == "doccano" if task.answer else sent.seen is not None
    if from_there and not sent.stale and sent.example in (None, example["id"]):
        task.status = "pending"
        logger.warning("No longer confirmed, so pending again: %s", printable(task.text))
    sent.seen = None

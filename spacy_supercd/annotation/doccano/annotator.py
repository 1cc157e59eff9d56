"""Push rounds to a Doccano project, and pull what was confirmed. Nothing there is ever deleted."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ...corpus.alignment import trim
from ...corpus.records import text_key
from ...errors import SupercdError, Unreachable, explain
from ...util import printable, progress, write_atomically
from ..rounds import Answer, Round, Task
from .client import Client
from .offsets import from_utf16, to_utf16

COLOURS = ("#1565c0", "#c62828", "#2e7d32", "#6a1b9a", "#ad5700", "#00796b", "#ad1457", "#455a64")
SHORTCUTS = "1234567890"
GUIDELINE = """\
The marks are a model's suggestions. Correct them, and add every mention that is missing.
Then confirm the text (Enter), even if it has no mention: only confirmed texts are learnt from.
"""

logger = logging.getLogger("spacy_supercd")


class Link(BaseModel):
    """A Doccano project that we made. On a wiped server, another may have its id."""

    id: int
    created_at: str
    labels: dict[int, str] = {}  # our name for each label id that it has or had
    pushed_with: dict[str, list[int]] = {}  # for each text's key, the label ids then in force
    complete: set[str] = set()  # the keys of the texts that have all their suggestions


class Links(BaseModel):
    """Every project that we made, on any server."""

    format: Literal[1] = 1
    projects: list[Link] = []


class Doccano:
    """The Doccano project of a folder of rounds."""

    def __init__(self, client: Client, folder: Path) -> None:
        self.client = client
        self._path = folder / "doccano.json"
        try:
            saved = self._path.read_bytes() if self._path.exists() else b"{}"
            self._links = Links.model_validate_json(saved)
        except ValidationError as error:
            raise SupercdError(f"{self._path}: {explain(error)}") from None

    def push(self, rounds: Sequence[Round], labels: list[str], name: str) -> str:
        """Send the pending texts that the server lacks, and return the page to annotate on."""
        link = self._find() or self._create(name)
        label_ids = self._create_labels(link, labels)
        examples = self._examples(link)
        pending = [(each, task) for each in rounds for task in each.pending]
        for current, task in progress(pending, "Pushing"):
            key = text_key(task.text)
            if key not in examples:
                task.pushed_with = labels
                current.save()
                link.pushed_with[key] = list(label_ids.values())
                link.complete.discard(key)
                self._save()
                meta = {"why": task.reason, "supercd": key}
                path = f"projects/{link.id}/examples"
                examples[key] = self.client.post(path, text=task.text, meta=meta)
            if key not in link.complete:
                self._suggest(link, examples[key], task, label_ids)
                link.complete.add(key)
                self._save()
        return f"{self.client.url}/projects/{link.id}/sequence-labeling?page=1&isChecked=false"

    def collect(self, rounds: Sequence[Round], labels: list[str]) -> None:
        """Take in confirmed texts and later edits. A text that the server lacks stays as it is."""
        if (link := self._find()) is None:
            raise Unreachable(
                f"{self.client.url} has no project for these rounds that this account can see. "
                "What was pulled before is safe, and `ask` pushes the texts that are pending."
            )
        names = self._label_names(link, self.client.get(f"projects/{link.id}/span-types"), labels)
        examples = self._examples(link)
        for current in progress(rounds, "Pulling"):
            for task in current.tasks:
                if (example := examples.get(text_key(task.text))) is None:
                    continue
                if example["is_confirmed"]:
                    marks = self.client.get(f"projects/{link.id}/examples/{example['id']}/spans")
                    try:
                        task.record(_read_answer(example, marks, task, link, names))
                    except SupercdError as error:
                        logger.warning("Not pulled, as %s: %s", error, printable(task.text))
                elif task.answer and task.answer.annotator == "doccano":
                    task.status = "pending"
                    logger.warning("No longer confirmed: %s", printable(task.text))
            current.save()

    def _find(self) -> Link | None:
        projects = {(p["id"], p["created_at"]): p for p in self.client.pages("projects")}
        for link in self._links.projects:
            if project := projects.get((link.id, link.created_at)):
                if not project["collaborative_annotation"] or project["grapheme_mode"]:
                    raise SupercdError(
                        f"In the settings of the Doccano project {project['name']!r}, turn sharing "
                        "annotations on and counting graphemes off. As it is, annotators' spans "
                        "would be hidden from us, or shifted."
                    )
                return link
        return None

    def _create(self, name: str) -> Link:
        project = self.client.post(
            "projects",
            name=name,
            description="Texts picked by spacy-supercd",
            guideline=GUIDELINE,
            project_type="SequenceLabeling",
            resourcetype="SequenceLabelingProject",
            collaborative_annotation=True,  # or only we would see the suggestions
            allow_overlapping=True,
            grapheme_mode=False,
        )
        self._links.projects.append(Link(id=project["id"], created_at=project["created_at"]))
        self._save()
        return self._links.projects[-1]

    def _label_names(self, link: Link, found: list[Any], labels: list[str]) -> dict[int, str]:
        """Our name for each label there. A new name counts once it is one of ours too."""
        for label in found:
            if label["text"] in labels or label["id"] not in link.labels:
                link.labels[label["id"]] = label["text"]
        self._save()
        return {label["id"]: link.labels[label["id"]] for label in found}

    def _create_labels(self, link: Link, labels: list[str]) -> dict[str, int]:
        path = f"projects/{link.id}/span-types"
        found = self.client.get(path)
        free = (key for key in SHORTCUTS if all(label["suffix_key"] != key for label in found))
        ids = {name: number for number, name in self._label_names(link, found, labels).items()}
        for label in labels:
            if label not in ids:
                colour = COLOURS[len(ids) % len(COLOURS)]
                fields = {"text": label, "suffix_key": next(free, None), "background_color": colour}
                ids[label] = self.client.post(path, **fields)["id"]
                link.labels[ids[label]] = label
                self._save()
        return {label: ids[label] for label in labels}

    def _examples(self, link: Link) -> dict[str, Any]:
        """Our examples by key. Of twins, which a timed-out request can leave, a confirmed one."""
        examples = self.client.pages(f"projects/{link.id}/examples")
        return {
            str(example["meta"]["supercd"]): example
            for example in sorted(examples, key=lambda each: (each["is_confirmed"], -each["id"]))
            if isinstance(example["meta"], dict) and "supercd" in example["meta"]
        }

    def _suggest(self, link: Link, example: Any, task: Task, label_ids: dict[str, int]) -> None:
        """Add the suggestions that an example lacks, unless someone has settled it."""
        if example["is_confirmed"] or example["text"] != task.text or not task.suggestions:
            return
        path = f"projects/{link.id}/examples/{example['id']}/spans"
        present = {(span["start_offset"], span["end_offset"]) for span in self.client.get(path)}
        for span in task.suggestions:
            start, end = to_utf16(task.text, span)
            if (start, end) not in present and span.label in label_ids:
                self.client.post(
                    path, start_offset=start, end_offset=end, label=label_ids[span.label]
                )

    def _save(self) -> None:
        write_atomically(self._path, self._links.model_dump_json(indent=1))


def _read_answer(
    example: Any, marks: list[Any], task: Task, link: Link, names: dict[int, str]
) -> Answer:
    if example["text"] != task.text:
        raise SupercdError("its text was edited in Doccano, which leaves spans out of place")
    spans = set()
    for mark in marks:
        if mark["label"] not in names:
            raise SupercdError("one of its spans has a label from another project")
        span = from_utf16(task.text, mark["start_offset"], mark["end_offset"], names[mark["label"]])
        if task.text[span.start : span.end].strip():
            spans.add(trim(task.text, span))
    # Deleting a label deletes its spans and leaves the texts confirmed: those are no negatives.
    pushed_with = link.pushed_with.get(text_key(task.text), [])
    annotated_for = sorted(names[number] for number in pushed_with if number in names)
    deleted = {name for number, name in link.labels.items() if number not in names}
    spans |= {
        old
        for old in (task.answers[-1].spans if task.answers else [])
        if old.label in deleted
        and not any(s.label == old.label and s.start < old.end and old.start < s.end for s in spans)
    }
    return Answer(spans=sorted(spans), annotated_for=annotated_for, annotator="doccano")

"""Our project on a Doccano server: finding it, and keeping its labels in step with ours."""

import logging
import re
from pathlib import Path
from typing import Any

from ...corpus.doccano import SKIP
from ...errors import SupercdError
from ...util import digest, printable, read_model, write_atomically
from ..decisions import Change, Decisions
from .client import Client
from .links import FILE_NAME, Link, Links, Mark
from .looks import label_fields

RESOURCE = {"resourcetype": "SequenceLabelingProject"}
DESCRIPTION = "Texts picked by spacy-supercd. Leave this in: [{token}/{pulls}]"

logger = logging.getLogger("spacy_supercd")


class Remote:
    """A project that we made, as the server has it now. Nothing there is ever deleted."""

    def __init__(
        self, client: Client, folder: Path, links: Links, link: Link, project: Any
    ) -> None:
        self.client, self.link = client, link
        self.path = f"projects/{project['id']}"
        self.decisions = Decisions.load(folder)
        self._folder, self._links, self._project = folder, links, project

    @staticmethod
    def was_made(folder: Path) -> bool:
        """Whether the rounds in a folder ever went to a server."""
        return (folder / FILE_NAME).exists()

    @classmethod
    def find(cls, client: Client, folder: Path) -> "Remote | None":
        """The project of the rounds in a folder, if this server has one."""
        links = read_model(folder / FILE_NAME, Links)
        projects = sorted(client.pages("projects"), key=lambda each: each["id"])
        for link in reversed(links.projects):
            if project := next((each for each in projects if _is_linked(each, link)), None):
                if not project["collaborative_annotation"] or project["grapheme_mode"]:
                    raise SupercdError(
                        f"In the settings of the Doccano project {project['name']!r}, turn sharing "
                        "annotations on and counting graphemes off. As it is, annotators' spans "
                        "would be hidden from us, or shifted."
                    )
                return cls(client, folder, links, link, project)
        return None

    @classmethod
    def create(cls, client: Client, folder: Path, name: str) -> "Remote":
        """Make a project. Its token is saved first, so that a lost reply leaves no twin."""
        links = read_model(folder / FILE_NAME, Links)
        if any(each.identity for each in links.projects):
            logger.warning(
                "%s lacks our project, so it gets a new one with the pending texts. "
                "`supercd push --all` adds those that are done.",
                client.url,
            )
        if not links.projects or links.projects[-1].identity:
            links.projects.append(Link())
            write_atomically(folder / FILE_NAME, links.model_dump_json(indent=1))
        project = client.post(
            "projects",
            name=name,
            description=DESCRIPTION.format(token=links.projects[-1].token, pulls=0),
            project_type="SequenceLabeling",
            collaborative_annotation=True,  # or only we would see the suggestions
            allow_overlapping=True,
            grapheme_mode=False,
            **RESOURCE,
        )
        return cls(client, folder, links, links.projects[-1], project)

    def save(self) -> None:
        """Write what we know of it."""
        self.link.identity = self._project["id"], self._project["created_at"]
        write_atomically(self._folder / FILE_NAME, self._links.model_dump_json(indent=1))

    def examples(self) -> list[Any]:
        """All its examples, in the order of its pages."""
        return self.client.pages(f"{self.path}/examples")

    def count_unconfirmed(self) -> int:
        """How many of them nobody has confirmed."""
        return self.client.get(f"{self.path}/examples", confirmed=False, limit=1)["count"]

    def count_pull(self) -> None:
        """Leave a mark that a backup from before this moment lacks."""
        pulls = self.link.pulls + 1
        mark = DESCRIPTION.format(token=self.link.token, pulls=pulls)
        own, marked = self._mark().subn(
            f"[{self.link.token}/{pulls}]", self._project["description"]
        )
        self._update(description=own if marked else f"{own} {mark}")
        self.link.pulls = pulls

    def write_guideline(self, guideline: str) -> None:
        """Bring it up to date, unless someone has edited it in Doccano."""
        current = self._project["guideline"]
        if current != guideline and (not current or digest(current) == self.link.guideline):
            self._update(guideline=guideline)
        if self._project["guideline"] == guideline:
            self.link.guideline = digest(guideline)

    def read_labels(self) -> list[Any]:
        """Its labels. A new name that someone gave one there becomes ours too."""
        found, known = self.client.get(f"{self.path}/span-types"), self.link.labels
        mark = self._mark().search(self._project["description"])
        if mark and int(mark[1]) < self.link.pulls:
            self._recover({label["id"]: label["text"] for label in found}, int(mark[1]))
        by_id = sorted((each["id"], each["text"]) for each in found)
        changed = {number: text for number, text in by_id if known.get(number) != text}
        for number, new in changed.items():
            self._follow(number, new, {each["id"] for each in found})
        if changed:
            self.decisions.save(self._folder)
        self.save()
        return found

    def _follow(self, number: int, new: str, alive: set[int]) -> None:
        """Take in a label that was added or renamed. No name may pass from one label to another."""
        known, name = self.link.labels, self.decisions.name
        old = known.get(number, new)
        rivals = {known[each] for each in alive & known.keys() - {number}}
        if old != SKIP and name(old) != new:
            if new in rivals or name(new) not in (new, name(old)) or number not in known:
                raise SupercdError(
                    f"In Doccano, a label is now called {new!r}, which was another label's name. "
                    "Their spans would be mixed up, so give it a name of its own there."
                )
            self.decisions.add(Change(action="rename", label=name(old), to=new))
            logger.info("%s was renamed %s in Doccano", printable(old), printable(new))
        known[number] = SKIP if old == SKIP else new

    def write_labels(self, labels: list[str]) -> dict[str, int]:
        """Rename and add labels there until it has these, and return their ids."""
        path, found, known = f"{self.path}/span-types", self.read_labels(), self.link.labels
        ids = {known[label["id"]]: label["id"] for label in found}
        for old, number in list(ids.items()):
            if (new := self.decisions.name(old)) not in ids:
                self.client.patch(f"{path}/{number}", text=new)
                known[number], ids[new] = new, number
        for label in (*labels, SKIP):
            if label not in ids:
                found.append(self.client.post(path, **label_fields(label, found)))
                known[found[-1]["id"]], ids[label] = label, found[-1]["id"]
        self.save()
        return {label: ids[label] for label in labels}

    def _recover(self, labels: dict[int, str], pulls: int) -> None:
        """After a restore, trust no answer there, and no label id that may be used anew."""
        logger.warning(
            "Doccano was restored from an older backup. What was pulled before still counts, "
            "and `supercd push --all` sends the texts that it lost."
        )
        name, known = self.decisions.name, self.link.labels
        same = {each for each, text in labels.items() if name(known.get(each, "")) == name(text)}
        for sent in self.link.texts.values():
            sent.stale, sent.labels = True, [each for each in sent.labels if each in same]
        self.link.labels.clear()
        self.link.labels.update(labels)
        self.link.pulls = pulls

    def _mark(self) -> re.Pattern:
        return re.compile(rf"\[{self.link.token}/(\d+)\]")

    def _update(self, **fields: str) -> None:
        self._project = self.client.patch(self.path, **fields, **RESOURCE)


def by_key(examples: list[Any]) -> dict[str, Any]:
    """Our examples. Of twins, which a timed-out request can leave, a confirmed one."""
    return {
        str(example["meta"]["supercd"]): example
        for example in sorted(examples, key=lambda each: (each["is_confirmed"], -each["id"]))
        if isinstance(example["meta"], dict) and "supercd" in example["meta"]
    }


def stored_marks(spans: list[Any]) -> list[Mark]:
    """An example's spans, each once."""
    return sorted({(span["start_offset"], span["end_offset"], span["label"]) for span in spans})


def _is_linked(project: Any, link: Link) -> bool:
    if link.identity:
        return (project["id"], project["created_at"]) == link.identity
    return link.token in project["description"]

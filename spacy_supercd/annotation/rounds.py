"""What people annotated, the one thing that cannot be recomputed: plain JSONL, a folder a round."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from ..corpus.files import File
from ..corpus.records import CharSpan, Place, Record, check_spans, text_key
from ..errors import SupercdError, explain
from ..util import write_atomically
from .decisions import Decisions

FILE_NAME = "texts.jsonl"


class Answer(BaseModel):
    """One annotation of a text."""

    model_config = ConfigDict(extra="forbid")

    spans: list[CharSpan]
    annotated_for: list[str]  # of any other label, the answer says nothing
    annotator: Literal["doccano", "terminal", "replay"]
    by: str | None = None  # who confirmed it in Doccano


class Task(BaseModel):
    """A text that was picked, and what became of it."""

    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    text: str
    reason: str
    mention: str | None = None
    suggestions: list[CharSpan] = []
    model: int | None = None  # the one that made the suggestions
    places: list[Place] = []
    test: bool = False  # it is only ever scored on
    reviews: str | None = None  # a label that is unknown in this text until it is done
    revision: int = 0  # how many changes the labels had been through when it was picked
    pushed_with: list[str] | None = None  # the labels in force when it went to Doccano
    status: Literal["pending", "done", "skipped"] = "pending"
    answers: list[Answer] = []  # the last one counts; none is ever deleted

    @model_validator(mode="after")
    def _check(self) -> Self:
        for spans in (self.suggestions, *(answer.spans for answer in self.answers)):
            check_spans(self.text, spans)
        if self.status == "done" and not self.answers:
            raise ValueError('the status is "done", but there is no answer')
        return self

    @property
    def answer(self) -> Answer | None:
        """The annotation that counts, if there is one."""
        return self.answers[-1] if self.status == "done" else None

    @property
    def why(self) -> str:
        """The reason, with the words that it is about."""
        return f"{self.reason} ({self.mention})" if self.mention else self.reason

    def record(self, answer: Answer) -> None:
        """Mark the text as done."""
        if self.answers[-1:] != [answer]:
            self.answers.append(answer)
        self.status = "done"

    def as_record(self, origin: str, decisions: Decisions) -> Record:
        """The text with the answer that counts, under today's labels."""
        answer = self.answer
        spans, labels = (answer.spans, answer.annotated_for) if answer else (None, None)
        record = Record(self.text, origin, spans, labels, places=self.places)
        return decisions.translate(record, self.revision)


@dataclass
class Round:
    """The texts that were picked together."""

    number: int
    path: Path
    tasks: list[Task]

    @classmethod
    def start(cls, folder: Path, tasks: Iterable[Task]) -> "Round":
        """Write the round that follows those in a folder."""
        decisions = Decisions.load(folder)
        number = max([0, *decisions.excluded, *(each.number for each in read_rounds(folder))]) + 1
        revision = {"revision": len(decisions.changes)}
        stamped = [task.model_copy(update=revision) for task in tasks]
        new = cls(number, folder / f"{number:03}" / FILE_NAME, stamped)
        new.save()
        return new

    @property
    def pending(self) -> list[Task]:
        """The texts that wait for an annotator. A round is open while it has some."""
        return [task for task in self.tasks if task.status == "pending"]

    def key(self, task: Task) -> str:
        """What a text is known by in Doccano. A review asks about it again, in another round."""
        return f"{self.number}-{text_key(task.text)}"

    def records(self, decisions: Decisions) -> Iterator[tuple[Task, Record]]:
        """Each text, and its annotation under today's labels."""
        for line, task in enumerate(self.tasks, 1):
            yield task, task.as_record(f"{self.path}, line {line}", decisions)

    def save(self) -> None:
        """Write the round, whole or not at all."""
        write_atomically(self.path, "".join(f"{task.model_dump_json()}\n" for task in self.tasks))


class Annotator(Protocol):
    """Doccano, the terminal, or gold labels replayed."""

    def collect(self, rounds: Sequence[Round], labels: list[str]) -> None:
        """Record and save the answers that are to be had. `labels` are those now in force."""


def read_rounds(folder: Path) -> list[Round]:
    """All the rounds of a project, in order."""
    rounds = []
    for path in folder.glob(f"*/{FILE_NAME}"):
        if not path.parent.name.isdecimal():
            raise SupercdError(f"{path.parent}: a round's folder must be named by its number")
        file = File.at(path)
        tasks = [_read_task(file.origin(number), line) for number, line in file.filled_lines()]
        rounds.append(Round(int(path.parent.name), path, tasks))
    return sorted(rounds, key=lambda each: each.number)


def _read_task(origin: str, line: str) -> Task:
    try:
        return Task.model_validate_json(line)
    except ValidationError as error:
        raise SupercdError(f"{origin}: {explain(error)}") from None

"""What people annotated, the one thing that cannot be recomputed: plain JSONL, a folder a round."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from ..corpus.readers import numbered_lines
from ..corpus.records import CharSpan, Record, check_spans
from ..errors import SupercdError, explain
from ..retrieval.selection import Pick
from ..util import write_atomically

FILE_NAME = "texts.jsonl"


class Answer(BaseModel):
    """One annotation of a text."""

    model_config = ConfigDict(extra="forbid")

    spans: list[CharSpan]
    annotated_for: list[str]  # of any other label, the answer says nothing
    annotator: Literal["doccano", "terminal", "replay"]


class Task(BaseModel):
    """A text that was picked, and what became of it."""

    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    text: str
    reason: str
    mention: str | None = None
    suggestions: list[CharSpan] = []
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
        """The annotation to train on, if there is one."""
        return self.answers[-1] if self.status == "done" else None

    def record(self, answer: Answer) -> None:
        """Mark the text as done."""
        if self.answers[-1:] != [answer]:
            self.answers.append(answer)
        self.status = "done"


@dataclass
class Round:
    """The texts that were picked together."""

    number: int
    path: Path
    tasks: list[Task]

    @classmethod
    def start(cls, folder: Path, picks: Iterable[Pick]) -> "Round":
        """Write the round that follows those in a folder."""
        number = max((each.number for each in read_rounds(folder)), default=0) + 1
        tasks = [
            Task(text=p.text, reason=p.reason, mention=p.mention, suggestions=p.suggestions)
            for p in picks
        ]
        new = cls(number, folder / f"{number:03}" / FILE_NAME, tasks)
        new.save()
        return new

    @property
    def pending(self) -> list[Task]:
        """The texts that wait for an annotator. A round is open while it has some."""
        return [task for task in self.tasks if task.status == "pending"]

    def records(self) -> Iterator[Record]:
        """The annotated texts."""
        for line, task in enumerate(self.tasks, 1):
            if answer := task.answer:
                origin = f"{self.path}, line {line}"
                yield Record(task.text, origin, answer.spans, answer.annotated_for)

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
        tasks = [_read_task(origin, line) for origin, line in numbered_lines(path)]
        rounds.append(Round(int(path.parent.name), path, tasks))
    return sorted(rounds, key=lambda each: each.number)


def _read_task(origin: str, line: str) -> Task:
    try:
        return Task.model_validate_json(line)
    except ValidationError as error:
        raise SupercdError(f"{origin}: {explain(error)}") from None

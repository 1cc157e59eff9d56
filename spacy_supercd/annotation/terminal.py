"""An annotator that needs no server: a prompt in the terminal."""

import re
import textwrap
from collections.abc import Callable, Sequence

import typer
from spacy.tokens import Doc

from ..corpus.records import CharSpan
from ..errors import SupercdError
from ..util import printable
from .decisions import Decisions
from .rounds import Answer, Round, Task

HELP = """\
  3-5 LABEL   mark words 3 to 5, in place of what overlaps them (a label's first letters will do)
  +3 LABEL    mark word 3, and keep what overlaps it
  x 3         unmark word 3; x alone unmarks all
  Enter       save, and go on     s  skip     u  undo the last text     q  quit"""

_EDIT = re.compile(r"(?P<mode>\+|x|)\s*(?P<first>\d+)(\s*-\s*(?P<last>\d+))?\s*(?P<label>.*)", re.I)


class Terminal:
    """Shows each pending text with the model's suggestions, and saves each answer at once."""

    def __init__(self, tokenize: Callable[[str], Doc], decisions: Decisions) -> None:
        self.tokenize = tokenize
        self.decisions = decisions

    def collect(self, rounds: Sequence[Round], labels: list[str]) -> None:
        """Ask until every text is answered or skipped, or the user quits."""
        queue = [(each, task) for each in rounds for task in each.pending]
        if queue:
            typer.echo(f"Labels: {', '.join(labels)}\n{HELP}")
        at = 0
        while at < len(queue):
            current, task = queue[at]
            typer.echo(f"\nText {at + 1} of {len(queue)}. {printable(task.why)}")
            command, spans = self._edit(task, labels)
            if command == "q":
                return
            if command == "u":
                at = max(at - 1, 0)
                current, task = queue[at]
                task.status = "pending"
            elif command == "s":
                task.status = "skipped"
                at += 1
            else:
                task.record(Answer(spans=spans, annotated_for=labels, annotator="terminal"))
                task.revision = len(self.decisions.changes)
                at += 1
            current.save()

    def _edit(self, task: Task, labels: list[str]) -> tuple[str, list[CharSpan]]:
        """Apply edits to the spans until a command leaves the text."""
        tokens = self.tokenize(task.text)
        words = [(t.idx, t.idx + len(t)) for t in tokens if not t.is_space]
        spans = self.decisions.relabel(task.answers[-1].spans if task.answers else task.suggestions)
        while True:
            _show(task.text, words, spans)
            try:
                command = input("> ").strip()
            except EOFError:
                command = "q"
            if command.lower() in ("", "s", "u", "q"):
                return command.lower(), spans
            try:
                spans = _apply(command, spans, words, labels)
            except SupercdError as error:
                typer.echo(error)


def _show(text: str, words: list[tuple[int, int]], spans: list[CharSpan]) -> None:
    typer.secho(textwrap.fill(printable(text), 100), bold=True)
    numbered = (f"{n}:{printable(text[start:end])}" for n, (start, end) in enumerate(words, 1))
    typer.secho(textwrap.fill("  ".join(numbered), 100, break_on_hyphens=False), dim=True)
    marked = (printable(span.describe(text)) for span in spans)
    typer.secho(f"Marked: {'  '.join(marked) or 'nothing'}", fg="green")


def _apply(
    command: str, spans: list[CharSpan], words: list[tuple[int, int]], labels: list[str]
) -> list[CharSpan]:
    if command.lower() == "x":
        return []
    if not (edit := _EDIT.fullmatch(command)):
        raise SupercdError(HELP)
    first, last = int(edit["first"]), int(edit["last"] or edit["first"])
    if not 1 <= first <= last <= len(words):
        raise SupercdError(f"The words go from 1 to {len(words)}. Give the first, then the last.")
    start, end = words[first - 1][0], words[last - 1][1]
    kept = [span for span in spans if edit["mode"] == "+" or span.end <= start or end <= span.start]
    if edit["mode"].lower() == "x":
        return kept
    return sorted({*kept, CharSpan(start, end, _complete(edit["label"], labels))})


def _complete(typed: str, labels: list[str]) -> str:
    begun = [label for label in labels if label.lower().startswith(typed.lower())]
    whole = [label for label in begun if len(label) == len(typed)]
    for matches in ([typed] if typed in labels else [], whole, begun):
        if len(matches) == 1:
            return matches[0]
    raise SupercdError(f"Name one of the labels: {', '.join(begun or labels)}")

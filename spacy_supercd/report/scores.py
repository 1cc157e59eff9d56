"""A project's scores, round by round."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..annotation.rounds import Round
from ..components.scoring import Tally
from ..errors import SupercdError, explain
from ..util import write_atomically

ESTIMATE = """\
There is no test set, so this compares each round's suggestions with its annotations. It is a
rough guide: the texts were picked for being hard, which lowers it, and a suggestion is easily
accepted, which raises it."""


class LabelScores(BaseModel):
    """Precision, recall and F1 of one label, and its number of gold spans."""

    p: float
    r: float
    f: float
    gold: int


class Scores(BaseModel):
    """Micro-averaged scores, under spaCy's names."""

    round: int  # 0: the seeds alone
    texts: int
    ents_p: float
    ents_r: float
    ents_f: float
    ents_per_type: dict[str, LabelScores]
    model: str | None = None  # fingerprints
    test_set: str | None = None

    @property
    def title(self) -> str:
        """The name of the row."""
        return f"Round {self.round}" if self.round else "Seeds"


_History = TypeAdapter(list[Scores])


def read_history(path: Path) -> list[Scores]:
    """The test scores so far."""
    try:
        return _History.validate_json(path.read_bytes()) if path.exists() else []
    except ValidationError as error:
        raise SupercdError(f"{path}: {explain(error)}. Delete it to start over.") from None


def add_scores(path: Path, latest: Scores) -> None:
    """Save scores, in place of those of the same round or a later one on the same test set."""
    kept = [
        each
        for each in read_history(path)
        if each.test_set != latest.test_set or each.round < latest.round
    ]
    write_atomically(path, _History.dump_json([*kept, latest], indent=1))


def score_suggestions(rounds: list[Round]) -> list[Scores]:
    """Score each round's suggestions against its answers, which needs no test set."""
    scores = []
    for each in rounds:
        tally, texts = Tally(), 0
        for task in each.tasks:
            if answer := task.answer:
                judged = (span for span in task.suggestions if span.label in answer.annotated_for)
                tally.add(judged, answer.spans)
                texts += 1
        if texts:
            scores.append(Scores(**tally.scores("ents"), round=each.number, texts=texts))
    return scores

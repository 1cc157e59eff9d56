"""Scores for a terminal."""

from ..util import printable
from .scores import Score, Scores


def score_table(rows: list[tuple[str, Scores]], detailed: Scores) -> str:
    """Each row's overall scores, then one's by label."""
    named = [(title, scores.overall) for title, scores in rows]
    named += [(f"  {printable(label)}", score) for label, score in detailed.by_label.items()]
    width = max(len(name) for name, _ in named)
    lines = [f"{name:{width}}  {score.gold:5}  {_figures(score)}" for name, score in named]
    return "\n".join([f"{'':{width}}  Spans  Precision  Recall  F1 (95% interval)", *lines])


def _figures(score: Score) -> str:
    known = f"{100 * score.p:9.1f}  {100 * score.r:6.1f}" if score.is_telling else ""
    return f"{known:17}  {score.describe()}"

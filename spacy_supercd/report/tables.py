"""Scores for a terminal."""

from ..util import printable
from .scores import Score, Scores


def score_table(
    rows: list[tuple[str, Scores]], detailed: Scores, before: Scores | None = None
) -> str:
    """Each row's overall scores, then one's by label, with the change since `before`."""
    earlier = before.by_label if before else {}
    cells = [(title, _figures(scores.overall)) for title, scores in rows]
    for label, score in detailed.by_label.items():
        has_change = label in earlier and score.is_telling
        change = (
            f"  {100 * (score.f - earlier[label].f):+.1f} on the model before" if has_change else ""
        )
        cells.append((f"  {printable(label)}", _figures(score) + change))
    width = max(len(name) for name, _ in cells)
    cells.insert(0, ("", "Spans  Precision  Recall  F1 (95% interval)"))
    return "\n".join(f"{name:{width}}  {figures}" for name, figures in cells)


def _figures(score: Score) -> str:
    known = f"{100 * score.p:9.1f}  {100 * score.r:6.1f}" if score.is_telling else ""
    return f"{score.gold:5}  {known:17}  {score.describe()}"

"""The report: one HTML file that loads nothing from elsewhere."""

from collections.abc import Iterator
from itertools import pairwise

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..annotation.rounds import Round
from ..corpus.records import CharSpan
from .scores import ESTIMATE, Scores, score_suggestions


def render_report(name: str, rounds: list[Round], history: list[Scores]) -> str:
    """Show the test scores, or else the estimates, and each round's texts with their spans."""
    environment = Environment(
        loader=PackageLoader("spacy_supercd.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
    )
    return environment.get_template("page.html").render(
        name=name,
        rounds=rounds,
        note="On the test set, after the seeds and after each round." if history else ESTIMATE,
        history=history or score_suggestions(rounds),
        stretches=_stretches,
    )


def _stretches(text: str, spans: list[CharSpan]) -> Iterator[tuple[str, int, list[str]]]:
    """Cut a text at its spans' edges. Yield each piece, its depth, and the labels that end it."""
    edges = sorted({0, len(text), *(edge for span in spans for edge in (span.start, span.end))})
    for start, end in pairwise(edges):
        over = [span for span in spans if span.start <= start and end <= span.end]
        yield text[start:end], len(over), [span.label for span in over if span.end == end]

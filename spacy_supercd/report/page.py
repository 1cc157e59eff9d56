"""The report: one HTML file that runs no script and loads nothing from elsewhere."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..annotation.decisions import Decisions
from ..annotation.rounds import Round
from ..corpus.records import CharSpan
from ..retrieval.outline import Outline
from .advice import Advice
from .mistakes import Mistake
from .scores import NOTHING, OTHER_WORDS, Scores

TESTED = "On the test set, which no model has learnt from."
SUGGESTED = """\
This compares each round's suggestions with its annotations. The texts were picked for being hard,
so it is usually too low, unless annotators let wrong suggestions stand, which raises it."""
CROSS_VALIDATED = """\
There is no test set, so these are from cross-validation. They are usually too low: the texts were
picked for being hard, and each model learnt from three quarters of them. Precision may be too high
if most of your real texts have no entity."""
HUES = (215, 8, 135, 280, 38, 178, 325, 75)


@dataclass
class Report:
    """What the page shows."""

    name: str
    rounds: list[Round]
    decisions: Decisions
    curve: list[tuple[str, int, Scores]] = field(default_factory=list)  # title, texts learnt from
    curve_note: str = TESTED
    scores: Scores | None = None
    scores_note: str = TESTED
    advice: Advice | None = None
    outlines: Mapping[str, Outline] = field(default_factory=dict)
    mistakes: list[Mistake] = field(default_factory=list)


def render_report(report: Report) -> str:
    """Whatever a user wrote is escaped."""
    environment = Environment(
        loader=PackageLoader("spacy_supercd.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    hues: dict[str, int] = {}
    return environment.get_template("page.html").render(
        **vars(report),
        stretches=_stretches,
        hue=lambda label: hues.setdefault(label, HUES[len(hues) % len(HUES)]),
        nothing=NOTHING,
        other_words=OTHER_WORDS,
    )


def _stretches(text: str, spans: list[CharSpan]) -> Iterator[tuple[str, str | None, list[str]]]:
    """Cut a text at its spans' edges. Yield each piece, its innermost label, and those that end."""
    edges = sorted({0, len(text), *(edge for span in spans for edge in (span.start, span.end))})
    for start, end in pairwise(edges):
        over = [span for span in spans if span.start <= start and end <= span.end]
        over.sort(key=lambda span: span.end - span.start)
        ending = [span.label for span in over if span.end == end]
        yield text[start:end], over[0].label if over else None, ending

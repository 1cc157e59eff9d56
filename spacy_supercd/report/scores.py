"""Scores that say how far they can be trusted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc
from spacy.util import filter_spans

from ..components.scoring import judged
from ..corpus.gold import gold_spans
from ..corpus.records import CharSpan, char_spans

Z = 1.96  # for 95% intervals
# A wrong span often counts twice, as spurious and as missed. A few errors may not show that.
USUAL_SPREAD, PRIOR = 1.7, 3.0
ENOUGH = 10  # gold spans; with fewer, an interval takes in most of the scale
TOO_FEW = "too few to tell"
NOTHING, OTHER_WORDS = "(nothing)", "(other words)"


@dataclass(frozen=True)
class Score:
    """Precision, recall and F1, from each text's counts."""

    counts: NDArray  # [texts, 3]: spans that are right, spurious and missed

    @property
    def gold(self) -> int:
        """How many spans the annotation has."""
        return int(self.counts[:, [0, 2]].sum())

    @property
    def is_telling(self) -> bool:
        """Whether there are enough spans for the figures to mean something."""
        return self.gold >= ENOUGH

    @property
    def p(self) -> float:
        """Precision."""
        return float(self.counts[:, 0].sum() / max(self.counts[:, :2].sum(), 1))

    @property
    def r(self) -> float:
        """Recall."""
        return float(self.counts[:, 0].sum() / max(self.gold, 1))

    @property
    def f(self) -> float:
        """F1."""
        return float(_f1(self.counts.sum(0)))

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the share of all counts that are right, which decides F1.

        The errors of a text come together, so the counts are worth fewer independent ones.
        """
        right, total = self.counts[:, 0], self.counts.sum(1)
        share = right.sum() / max(n := total.sum(), 1)
        observed, independent = ((right - share * total) ** 2).sum(), n * share * (1 - share)
        spread = (observed + PRIOR * USUAL_SPREAD) / (independent + PRIOR)
        n = max(n, 1e-9) / max(spread, 1)
        centre, half = n * share + Z**2 / 2, Z * (n * share * (1 - share) + Z**2 / 4) ** 0.5
        low, high = ((centre + side * half) / (n + Z**2) for side in (-1, 1))
        return 2 * low / (1 + low), 2 * high / (1 + high)

    def describe(self) -> str:
        """Such as "71.2 (63 to 78)"."""
        low, high = self.interval
        return (
            f"{100 * self.f:.1f} ({100 * low:.0f} to {100 * high:.0f})"
            if self.is_telling
            else TOO_FEW
        )


@dataclass(frozen=True)
class Scores:
    """How one model did on some texts."""

    overall: Score
    by_label: dict[str, Score]
    confusions: Counter[tuple[str, str]]  # what the annotation has, and what the model found

    @property
    def texts(self) -> int:
        """How many texts were scored."""
        return len(self.overall.counts)

    def to_dict(self) -> dict[str, Any]:
        """Under spaCy's names."""
        by_label = {
            n: {"p": s.p, "r": s.r, "f": s.f, "gold": s.gold} for n, s in self.by_label.items()
        }
        own = self.overall
        return {"ents_p": own.p, "ents_r": own.r, "ents_f": own.f, "ents_per_type": by_label}


def score(found: Iterable[list[CharSpan]], docs: Sequence[Doc]) -> Scores:
    """Score each text's entities against its outermost gold spans, as `supercd.evaluate` does."""
    counts = defaultdict[str, NDArray](lambda: numpy.zeros((len(docs), 3), int))
    confusions = Counter[tuple[str, str]]()
    for number, (spans, doc) in enumerate(zip(found, docs, strict=True)):
        predicted, gold = {*judged(spans, doc)}, {*char_spans(filter_spans(gold_spans(doc)))}
        for column, group in enumerate((predicted & gold, predicted - gold, gold - predicted)):
            for span in group:
                counts[span.label][number, column] += 1
        confusions.update((span.label, _found_as(span, predicted)) for span in gold)
        confusions.update((NOTHING, s.label) for s in predicted if not any(map(s.overlaps, gold)))
    overall = sum(counts.values(), numpy.zeros((len(docs), 3), int))
    return Scores(
        Score(overall), {label: Score(counts[label]) for label in sorted(counts)}, confusions
    )


def clearly_better(first: Scores, second: Scores) -> bool:
    """Whether the first is a point ahead on the same texts, and ahead in 97.5% of resamplings."""
    if not first.overall.is_telling or first.overall.f < second.overall.f + 0.01:
        return False
    texts = first.texts
    draws = numpy.random.default_rng(0).multinomial(texts, numpy.full(texts, 1 / texts), 1000)
    gaps = _f1(draws @ first.overall.counts) - _f1(draws @ second.overall.counts)
    return bool(numpy.quantile(gaps, 0.025) > 0)


def _f1(counts: NDArray) -> NDArray:
    """From [..., 3] to [...]."""
    return 2 * counts[..., 0] / (counts[..., 0] + counts.sum(-1)).clip(1)


def _found_as(gold: CharSpan, predicted: set[CharSpan]) -> str:
    labels = sorted(span.label for span in predicted if span.overlaps(gold))
    if gold in predicted:
        return gold.label
    return OTHER_WORDS if gold.label in labels else next(iter(labels), NOTHING)

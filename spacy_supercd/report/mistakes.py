"""Annotations that a model which never saw them finds hard to believe."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spacy.tokens import Doc

from ..components.scoring import judged
from ..components.span_ner import DOUBT
from ..corpus.gold import gold_spans
from ..corpus.records import CharSpan, Record, char_spans
from ..retrieval.judgement import Judgement

# In log-odds
SUSPICIOUS = 3.0  # the least that is worth a look
OMISSION = 2.2  # added where nothing is marked, as the model's own odds are seldom very long
RIVAL = 0.5  # the weight of the odds of another answer, beside the odds against the mark


@dataclass(frozen=True)
class Mistake:
    """A place where the annotation and the model disagree."""

    record: Record
    marked: CharSpan | None  # None: the annotation has nothing there
    expected: CharSpan | None  # None: the model has no other answer
    suspicion: float


def likely_mistakes(
    records: Sequence[Record], docs: Sequence[Doc], held_out: Sequence[Judgement]
) -> list[Mistake]:
    """The likeliest first, from what `cross_validate` makes of the records' Docs."""
    found = (m for each in zip(records, docs, held_out, strict=True) for m in _disagreements(*each))
    likely = (mistake for mistake in found if mistake.suspicion >= SUSPICIOUS)
    return sorted(likely, key=lambda mistake: -mistake.suspicion)


def _disagreements(record: Record, doc: Doc, judgement: Judgement) -> Iterator[Mistake]:
    gold, scores = char_spans(gold_spans(doc)), judgement.scores
    others = judged([span for span in scores if span not in gold], doc)
    suggested = [span for span in others if span in judgement.suggestions]
    for mark in filter(scores.__contains__, gold):
        rival = max((scores[span] for span in others if span.overlaps(mark)), default=DOUBT)
        expected = next(filter(mark.overlaps, suggested), None)
        yield Mistake(record, mark, expected, RIVAL * _log_odds(rival) - _log_odds(scores[mark]))
    for span in suggested:
        # A mark has no score if it is wider than any other, or alone with its label.
        if scores.keys().isdisjoint(marks := list(filter(span.overlaps, gold))):
            yield Mistake(record, next(iter(marks), None), span, _log_odds(scores[span]) + OMISSION)


def _log_odds(probability: float) -> float:
    return math.log(max(probability, 1e-12) / max(1 - probability, 1e-6))

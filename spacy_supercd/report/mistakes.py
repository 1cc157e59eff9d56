"""Annotations that a model which never saw them is sure are wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spacy.tokens import Doc

from ..components.scoring import judged
from ..corpus.gold import gold_spans
from ..corpus.records import CharSpan, Record, char_spans
from ..retrieval.judgement import Judgement

SURE = 0.7  # the least probability of the model's own answer
UNMARKED = 0.95  # the weight of a missing span: leaving a mention out is more often on purpose
UNSEEN = 0.5  # the confidence in a mark on nothing: the model misses many true spans


@dataclass(frozen=True)
class Mistake:
    """A place where the annotation and the model disagree."""

    record: Record
    marked: CharSpan | None  # None: the annotation has nothing there
    expected: CharSpan | None  # None: the model sees nothing there
    confidence: float


def likely_mistakes(
    records: Sequence[Record], docs: Sequence[Doc], held_out: Sequence[Judgement]
) -> list[Mistake]:
    """The likeliest first, from what `cross_validate` makes of the records' Docs."""
    found = (m for each in zip(records, docs, held_out, strict=True) for m in _disagreements(*each))
    return sorted(found, key=lambda mistake: -mistake.confidence)


def _disagreements(record: Record, doc: Doc, judgement: Judgement) -> Iterator[Mistake]:
    gold, scores = char_spans(gold_spans(doc)), judgement.scores
    for span in judged(judgement.suggestions, doc):
        if span not in gold and scores[span] >= SURE:
            rivals = [each for each in gold if each.overlaps(span)]
            marked = max(rivals, key=lambda each: scores.get(each, 0), default=None)
            confidence = scores[span] - scores.get(marked, 0) if marked else UNMARKED * scores[span]
            yield Mistake(record, marked, span, confidence)
    for span in gold:
        if not any(map(span.overlaps, scores)):
            yield Mistake(record, span, None, UNSEEN)

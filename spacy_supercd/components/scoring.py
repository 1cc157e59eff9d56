"""Precision, recall and F1 by character offsets, for the labels a text was annotated for."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import filter_spans

from ..corpus.gold import SPANS_KEY, annotated_labels, gold_spans, unknown_tokens
from ..corpus.records import CharSpan, char_spans


class Tally:
    """Counts of right and wrong spans, by label."""

    def __init__(self) -> None:
        self.by_label: dict[str, PRFScore] = defaultdict(PRFScore)

    def add(self, found: Iterable[CharSpan], gold: Iterable[CharSpan]) -> None:
        """Count the spans of one text."""
        found, gold = set(found), set(gold)
        for label in {span.label for span in found | gold}:
            self.by_label[label].score_set(
                {span for span in found if span.label == label},
                {span for span in gold if span.label == label},
            )

    def scores(self, prefix: str) -> dict[str, Any]:
        """Micro-averaged scores and those by label, under spaCy's names."""
        total = sum(self.by_label.values(), PRFScore())
        scores = {f"{prefix}_{name}": value for name, value in total.to_dict().items()}
        by_label = {
            label: {**score.to_dict(), "gold": score.tp + score.fn}
            for label, score in sorted(self.by_label.items())
        }
        return {**scores, f"{prefix}_per_type": by_label}


def score_examples(
    examples: Iterable[Example], spans_key: str = SPANS_KEY, **_: Any
) -> dict[str, Any]:
    """Score `doc.ents` against the outermost gold spans, and `doc.spans` against them all."""
    ents, spans = Tally(), Tally()
    for example in examples:
        predicted, reference = example.predicted, example.reference
        gold = gold_spans(reference, spans_key)
        for tally, found, wanted in (
            (ents, predicted.ents, filter_spans(gold)),
            (spans, predicted.spans.get(spans_key, []), gold),
        ):
            tally.add(judged(char_spans(found), reference, spans_key), char_spans(wanted))
    return {**ents.scores("ents"), **spans.scores(f"spans_{spans_key}")}


def make_scorer() -> Callable[..., dict[str, Any]]:
    """`spacy-supercd.span_scorer.v1`."""
    return score_examples


def judged(spans: list[CharSpan], reference: Doc, key: str = SPANS_KEY) -> list[CharSpan]:
    """Leave out the predictions that the annotation neither confirms nor denies."""
    known = annotated_labels(reference, {span.label for span in spans}, key)
    gold = set(char_spans(gold_spans(reference, key)))
    unknown = {token.start_char for token in unknown_tokens(reference, key)}
    return [
        span
        for span in spans
        if span in gold or (span.label in known and unknown.isdisjoint(range(span.start, span.end)))
    ]

"""From spaCy's Examples to what the span model learns from."""

from collections.abc import Iterable, Iterator, Sequence

import numpy
from spacy.tokens import Span
from spacy.training import Example

from ..corpus.gold import (
    annotated_labels,
    bare_copy,
    cut_annotated,
    gold_spans,
    is_annotated,
    unknown_tokens,
)
from ..errors import SupercdError
from ..models.layout import Layout
from ..models.loss import Targets
from ..models.passages import PASSAGE


def cut_long(examples: Iterable[Example], key: str) -> Iterator[Example]:
    """Replace each long text with its sentences, so that no batch outgrows the memory."""
    for example in examples:
        if len(example.reference) <= PASSAGE or not is_annotated(example.reference, key):
            yield example
        else:
            for piece in cut_annotated(example.reference, key):
                yield Example(bare_copy(piece, example.predicted.vocab), piece)


def aligned_gold(example: Example, key: str) -> list[Span]:
    """The gold spans, on the predicted Doc's tokens."""
    return _project(gold_spans(example.reference, key), example)


def build_targets(
    examples: Sequence[Example], layout: Layout, labels: Sequence[str], max_width: int, key: str
) -> Targets:
    """`layout` is that of the predicted Docs."""
    gold = [aligned_gold(example, key) for example in examples]
    if unknown := {span.label_ for spans in gold for span in spans} - set(labels):
        raise SupercdError(f"The examples have {sorted(unknown)}, but the labels are {labels}.")
    known = [annotated_labels(each.reference, labels, key) for each in examples]
    targets = Targets.build(layout, labels, max_width, gold, known)
    for doc, example in enumerate(examples):
        unseen = _project(unknown_tokens(example.reference, key), example)
        for row, column in layout.places(unseen, doc).tolist():
            for word in range(row, row + column + 1):
                targets.ignore(word)
    return targets


def _project(spans: list[Span], example: Example) -> list[Span]:
    """Move gold spans onto the predicted Doc. One that cuts a token grows; spaCy would drop it."""
    if numpy.array_equal(example.predicted.to_array("ORTH"), example.reference.to_array("ORTH")):
        return spans  # aligning is slow
    aligned = ((example.alignment.y2x[span.start : span.end], span.label_) for span in spans)
    return [
        Span(example.predicted, tokens.min(), tokens.max() + 1, label)
        for tokens, label in aligned
        if tokens.size
    ]

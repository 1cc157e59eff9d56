"""N-way K-shot support sets (BSR paper, Algorithm 2)."""

import random
from collections import Counter
from collections.abc import Collection, Iterable

from spacy.tokens import Doc, Span

from ..corpus.gold import (
    SPANS_KEY,
    annotated_labels,
    bare_copy,
    gold_spans,
    is_annotated,
    label_set,
    unknown_tokens,
)
from ..errors import SupercdError


def keep_labels(docs: Iterable[Doc], labels: Collection[str]) -> list[Doc]:
    """Copy Docs with only these labels' spans. The copies say nothing about any other label."""
    copies = []
    for doc in docs:
        if is_annotated(doc) and unknown_tokens(doc):
            raise SupercdError(
                f"{doc.text[:40]!r} has tokens that doc.ents leaves unknown, "
                "and a copy would count them as no entity."
            )
        copies.append(copy := bare_copy(doc, doc.vocab))
        kept = (span for span in gold_spans(doc) if span.label_ in labels)
        copy.spans[SPANS_KEY] = [Span(copy, span.start, span.end, span.label_) for span in kept]
        copy.spans[SPANS_KEY].attrs["labels"] = annotated_labels(doc, sorted(labels))
    return copies


def sample_support(
    docs: Iterable[Doc], shots: int, *, labels: Collection[str] | None = None, seed: int = 0
) -> list[Doc]:
    """Draw texts until each label has `shots` spans, or all that there are.

    A text is taken only if it has a label that is still short, so other labels may get more.

    Args:
        docs: Annotated texts.
        shots: How many spans a label.
        labels: The labels to keep, by default all. The spans of the others are left out.
        seed: The same seed gives the same texts.
    """
    docs = list(docs)
    found = label_set(docs)
    labels = found if labels is None else labels
    if absent := set(labels) - set(found):
        raise SupercdError(f"No text has the label {min(absent)!r}. The labels are {found}.")
    wanted, support = Counter(dict.fromkeys(labels, shots)), []
    for doc in random.Random(seed).sample(docs, len(docs)):
        marked = [span.label_ for span in gold_spans(doc)]
        if any(wanted[label] > 0 for label in marked):
            support.append(doc)
            wanted.subtract(marked)
    return keep_labels(support, labels)

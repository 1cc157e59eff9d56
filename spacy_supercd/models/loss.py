"""The one loss of pre-training, `fit` and `spacy train`."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from spacy.tokens import Span
from torch import Tensor
from torch.nn.functional import softplus

from .layout import Layout


@dataclass(frozen=True)
class Targets:
    """What the annotation says of each span. The type after the labels is "another mention"."""

    gold: Tensor  # [spans, 3]: row, column and type
    unmarked: Tensor  # [words, max_width]: the candidates that were seen and left unmarked
    annotated: Tensor  # [words, labels + 1]: the types that the word's text was annotated for

    @classmethod
    def build(
        cls,
        layout: Layout,
        labels: Sequence[str],
        max_width: int,
        spans: Sequence[Sequence[Span]],
        annotated_for: Sequence[Sequence[str]],
    ) -> "Targets":
        """Lay out each Doc's gold spans, and the labels that it was annotated for."""
        gold = []
        annotated = torch.zeros(len(layout), len(labels) + 1, dtype=torch.bool)
        for doc, (marked, known) in enumerate(zip(spans, annotated_for, strict=True)):
            annotated[layout.rows(doc), :-1] = torch.tensor([label in known for label in labels])
            for span, (row, column) in zip(
                marked, layout.places(marked, doc).tolist(), strict=True
            ):
                if 0 <= column < max_width:
                    gold.append((row, column, labels.index(span.label_)))
        places = torch.tensor(gold, dtype=torch.long).view(-1, 3)
        unmarked = layout.candidates(max_width)
        unmarked[places[:, 0], places[:, 1]] = False
        return cls(places, unmarked, annotated)

    def ignore(self, row: int) -> None:
        """Learn nothing from the unmarked spans that hold a word."""
        for back in range(min(row + 1, self.unmarked.shape[1])):
            self.unmarked[row - back, back:] = False


def span_loss(
    mention: Tensor, types: Tensor, targets: Targets, mention_weight: float = 1.0
) -> Tensor:
    """The negative log-likelihood of an annotation, summed over spans.

    An unmarked span costs `-log(1 - p(mention) * sum of p(type) over the annotated types)`, so a
    text teaches nothing about a label that it was not annotated for.

    Args:
        mention: Logits. Shape [words, max_width].
        types: Logits. Shape [words, max_width, labels + 1].
        targets: The annotation.
        mention_weight: How much more it costs to miss a mention than to invent one.
    """
    types = types.log_softmax(-1)
    row, column, label = targets.gold.to(types.device).T
    marked = mention_weight * softplus(-mention[row, column]) - types[row, column, label]
    annotated = targets.annotated.to(types.device)[:, None]
    log_other = types.masked_fill(annotated, -1e4).logsumexp(-1)  # [words, max_width]
    unmarked = softplus(mention) - softplus(mention + log_other)
    return marked.sum() + unmarked[targets.unmarked.to(types.device)].sum()

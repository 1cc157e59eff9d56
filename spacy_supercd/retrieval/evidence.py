"""What the annotations so far say of mentions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc

from ..corpus.gold import annotated_labels, gold_spans, label_set
from .mentions import MentionEncoder, Mentions

COMPARED = 100  # of a label's examples, with each mention of the pool


@dataclass(frozen=True)
class Verdicts:
    """For one label, masks of the mentions."""

    marked: NDArray
    denied: NDArray
    looked: NDArray  # those whose text was annotated for it


@dataclass(frozen=True)
class Evidence:
    """The marked and the detected mentions of the annotated texts."""

    mentions: Mentions
    words: list[str]  # of each mention
    labels: dict[str, Verdicts]
    centre: NDArray  # [MENTION_WIDTH]: what the mentions have in common

    @classmethod
    def gather(cls, encoder: MentionEncoder, docs: Sequence[Doc]) -> "Evidence":
        """A mention is denied a label if someone looked for it there, and marked none."""
        spans, texts = [gold_spans(doc) for doc in docs], [doc.text for doc in docs]
        mentions, given = encoder.encode(docs, spans), [s.label_ for each in spans for s in each]
        given += [""] * (len(mentions) - len(given))
        places = zip(mentions.texts.tolist(), mentions.offsets.tolist(), strict=True)
        # With the texts end to end, a mention is one stretch of numbers.
        starts = numpy.cumsum([0, *map(len, texts)])
        first, after = (mentions.offsets + starts[mentions.texts, None]).T
        labels = {}
        for label in label_set(docs):
            marked, covered = numpy.array(given) == label, numpy.zeros(starts[-1] + 1, int)
            for start, end in zip(first[marked], after[marked], strict=True):
                covered[start + 1 : end + 1] = 1
            covered = covered.cumsum()
            looked = numpy.array([bool(annotated_labels(doc, [label])) for doc in docs])
            looked = looked[mentions.texts]
            labels[label] = Verdicts(marked, looked & (covered[first] == covered[after]), looked)
        centre = mentions.vectors.sum(0, dtype="float32") / max(len(mentions), 1)
        return cls(mentions, [texts[n][start:end] for n, (start, end) in places], labels, centre)

    def examples(self, label: str) -> Mentions:
        """The mentions that are marked with a label."""
        return self.mentions[self.labels[label].marked]

    def settled(self, labels: Sequence[str]) -> Mentions:
        """The mentions that have one of some labels, or whose text was annotated for them all."""
        verdicts = [self.labels[label] for label in labels]
        marked, looked = [each.marked for each in verdicts], [each.looked for each in verdicts]
        return self.mentions[numpy.any(marked, 0) | numpy.all(looked, 0)]

    def of_kind(self, label: str, mentions: Mentions) -> NDArray:
        """How likely each mention is a name, if the label's examples are names, and so on."""
        return mentions.detectors[:, self.examples(label).detectors.mean(0).argmax()]

    def directions(self, mentions: Mentions) -> NDArray:
        """Unit vectors, whose products say how alike mentions are. Shape [mentions, width]."""
        vectors = mentions.vectors - self.centre
        vectors /= numpy.einsum("ij,ij->i", vectors, vectors).clip(1e-12)[:, None] ** 0.5
        return vectors

    def likeness(self, label: str, directions: NDArray) -> tuple[NDArray, NDArray]:
        """How like its nearest example of a label each mention is, and that example's row."""
        rows = numpy.flatnonzero(self.labels[label].marked)[-COMPARED:]
        products = directions @ self.directions(self.mentions[rows]).T  # [mentions, examples]
        return products.max(1).clip(0), rows[products.argmax(1)]

"""From scored candidates to the spans and entities of a Doc."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from numpy.typing import NDArray
from spacy.tokens import Span

from ..models.passages import Passage


class Candidate(NamedTuple):
    """A span in token offsets, with its likeliest label and that label's probability."""

    start: int
    end: int
    label: str
    score: float


class Grid(NamedTuple):
    """The probabilities of the spans of a passage."""

    passage: Passage
    words: NDArray  # [words]: the token of the Doc that each word is
    labels: Sequence[str]
    scores: NDArray  # [words, max_width, labels]; -1 where a span would pass the end

    def above(self, least: float) -> list[Candidate]:
        """The spans whose likeliest label has that probability or more."""
        rows, columns = (self.scores.max(-1) >= least).nonzero()
        scores = self.scores[rows, columns]
        parts = self.words[rows], self.words[rows + columns] + 1, scores.argmax(1), scores.max(1)
        return [
            Candidate(start, end, self.labels[number], score)
            for start, end, number, score in zip(*(each.tolist() for each in parts), strict=True)
            if start in self.passage.own
        ]

    def probability(self, span: Span) -> float | None:
        """That of a span with its own label, if it is one that this passage could give."""
        row, after = self.words.searchsorted([span.start, span.end])
        is_here = span.start in self.passage.own and span.end <= self.passage.read.stop
        if is_here and span.label_ in self.labels and 0 < after - row <= self.scores.shape[1]:
            return float(self.scores[row, after - row - 1, self.labels.index(span.label_)])
        return None


def nested(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Take the best first, and drop those that partly overlap a better one."""
    kept: list[Candidate] = []
    covering: dict[int, list[Candidate]] = {}
    for new in sorted(candidates, key=lambda candidate: -candidate.score):
        rivals = covering.get(new.start, []) + covering.get(new.end - 1, [])
        if not any(
            old.start < new.start < old.end < new.end or new.start < old.start < new.end < old.end
            for old in rivals
        ):
            kept.append(new)
            for token in range(new.start, new.end):
                covering.setdefault(token, []).append(new)
    return kept


def flat(spans: Iterable[Span]) -> list[Span]:
    """Take spans in order, and drop those that share a token with an earlier one."""
    kept, taken = [], set[int]()
    for span in spans:
        if taken.isdisjoint(tokens := range(span.start, span.end)):
            kept.append(span)
            taken.update(tokens)
    return kept

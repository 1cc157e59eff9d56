"""What the user's model makes of a sentence."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc

from ..corpus.records import CharSpan, char_spans

UNSCORED = 0.8  # the probability assumed for an entity from a component that gives none


@dataclass(frozen=True)
class Judgement:
    """A model's entities, and the probabilities that it gave to them and to near misses."""

    suggestions: list[CharSpan]
    scores: dict[CharSpan, float]
    unscored: frozenset[CharSpan] = frozenset()  # the entities whose score is only assumed

    @classmethod
    def of(cls, doc: Doc) -> "Judgement":
        """Gather what any recognisers wrote on a Doc."""
        entities = char_spans(doc.ents)
        scores: dict[CharSpan, float] = {}
        for group in doc.spans.values():
            scores.update(
                zip(char_spans(group), map(float, group.attrs.get("scores", [])), strict=False)
            )
            for start, end, label, score in group.attrs.get("doubts", []):
                scores[CharSpan(doc[start].idx, doc[start:end].end_char, label)] = score
        assumed = dict.fromkeys(entities, UNSCORED)
        return cls(entities, assumed | scores, frozenset(assumed.keys() - scores.keys()))

    def about(self, labels: Collection[str]) -> "Judgement":
        """Without the scores of any other label, such as a base pipeline's dates."""
        return replace(self, scores={s: p for s, p in self.scores.items() if s.label in labels})

    def doubts(self, offsets: NDArray, label: str | None = None) -> NDArray:
        """The entropy, in bits, of the likeliest span over each mention. `offsets` is [n, 2]."""
        best = self._best_by_character(label)
        return _entropy([best[start:end].max(initial=0) for start, end in offsets])

    def likeliest(self, start: int, end: int, label: str | None = None) -> CharSpan:
        """The likeliest span over some characters that have one."""
        over = (span for span in self.scores if span.overlaps(CharSpan(start, end, "")))
        return max((s for s in over if label in (None, s.label)), key=self.scores.__getitem__)

    def total_doubt(self, label: str | None = None) -> float:
        """The summed entropy of the spans that no likelier one overlaps."""
        best = self._best_by_character(label)
        tops = [p for span, p in self.scores.items() if p == best[span.start : span.end].max()]
        return float(_entropy(tops).sum())

    def _best_by_character(self, label: str | None) -> NDArray:
        best = numpy.zeros(max((span.end for span in self.scores), default=0))
        for span, score in self.scores.items():
            if label in (None, span.label):
                best[span.start : span.end] = best[span.start : span.end].clip(score)
        return best


def _entropy(probabilities: list[float]) -> NDArray:
    p = numpy.array(probabilities).clip(1e-6, 1 - 1e-6)
    return -p * numpy.log2(p) - (1 - p) * numpy.log2(1 - p)


Judge = Callable[[Sequence[str]], list[Judgement]]

"""From scored candidates to the spans and entities of a Doc."""

from collections.abc import Iterable
from typing import NamedTuple

from spacy.tokens import Span


class Candidate(NamedTuple):
    """A span in token offsets, with its likeliest label and that label's probability."""

    start: int
    end: int
    label: str
    score: float

    def shifted(self, tokens: int) -> "Candidate":
        """The same span, further to the right."""
        return self._replace(start=self.start + tokens, end=self.end + tokens)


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

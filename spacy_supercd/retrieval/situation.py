"""What a selection strategy is given, and what it gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from spacy.tokens import Doc

from ..corpus.gold import label_set
from .evidence import Evidence
from .excerpt import Excerpt
from .judgement import Judge, Judgement
from .mentions import MentionEncoder
from .pool import Pool
from .search import Searcher, probes
from .seen import Seen

SHORTLIST = 8  # sentences that the user's model reads, for each one picked
MIN_SHORTLIST, MAX_SHORTLIST = 120, 2000
USUAL_SENTENCE = 400  # characters at most; of longer units, the model reads fewer


class Choice(NamedTuple):
    """A sentence that a strategy wants annotated."""

    sentence: int  # its position in `pool.sentences`
    reason: str
    mention: int | None = None  # the row in `pool.mentions` that the reason is about


@dataclass
class Situation:
    """Nothing here holds an annotation of the pool."""

    whole: Pool
    examples: Sequence[Doc]
    aim: str | None  # the one label that the round is about
    budget: int
    seen: Seen
    encoder: MentionEncoder
    model: Judge
    _judged: dict[int, Judgement] = field(default_factory=dict)

    @property
    def seed(self) -> int:
        """For any chance: the same examples give the same picks, and the next round others."""
        return len(self.examples)

    @cached_property
    def labels(self) -> list[str]:
        """Those that the round is about."""
        return [self.aim] if self.aim else label_set(self.examples)

    @cached_property
    def evidence(self) -> Evidence:
        """The examples' mentions."""
        return Evidence.gather(self.encoder, self.examples)

    @cached_property
    def pool(self) -> Excerpt:
        """The sentences to choose from."""
        if self.whole.is_small:
            return self.whole.excerpt()
        queries = probes(self.encoder, map(self.evidence.examples, self.labels))
        return self.whole.excerpt(self.seed, queries)

    @cached_property
    def searcher(self) -> Searcher:
        """Over the pool's mentions."""
        return Searcher(self.encoder, self.pool.mentions)

    def judge(self, sentences: Sequence[int]) -> list[Judgement]:
        """What the user's model makes of some sentences. It is slow, and reads each one once."""
        if new := [number for number in sentences if number not in self._judged]:
            texts = [self.pool.sentences[number].text for number in new]
            labels = label_set(self.examples)
            judgements = (each.about(labels) for each in self.model(texts))
            self._judged.update(zip(new, judgements, strict=True))
        return [self._judged[number] for number in sentences]

    def shortlist(self, ranked: Iterable[int]) -> list[int]:
        """The first sentences that are new and distinct, as many as the model has time for."""
        size = min(max(MIN_SHORTLIST, SHORTLIST * self.budget), MAX_SHORTLIST)
        listed, own, characters = list[int](), Seen(), 0
        for number in ranked:
            text = self.pool.sentences[number].text
            if text not in self.seen and own.admit(text):
                listed.append(number)
                characters += len(text)
            is_long = characters > size * USUAL_SENTENCE and len(listed) >= 2 * self.budget
            if len(listed) == size or is_long:
                break
        return listed


# It yields its choices, best first. They are read until the budget is spent, and any that repeats
# an example, an excluded text or an earlier choice is passed over.
Strategy = Callable[[Situation], Iterable[Choice]]

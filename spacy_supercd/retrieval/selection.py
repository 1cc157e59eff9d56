"""Spend a budget as a strategy says, and never on a text that was seen."""

from dataclasses import dataclass, field
from itertools import chain, islice

from ..corpus.records import CharSpan, Place
from .excerpt import Sentence
from .situation import Choice, Situation, Strategy

LEFT_OVER = "drawn at random, to fill the round"


@dataclass(frozen=True)
class Pick(Sentence):
    """A sentence worth annotating."""

    places: list[Place] = field(compare=False)  # in Docs that say where they are from
    reason: str
    mention: str | None  # the words that the reason is about
    suggestions: list[CharSpan]  # the current model's entities


def select(situation: Situation, strategy: Strategy) -> list[Pick]:
    """Pick as many sentences as the budget allows and the pool has."""
    pool = situation.pool
    if not situation.budget or not pool.sentences:
        return []
    rest = (Choice(number, LEFT_OVER) for number in pool.shuffled(situation.seed))
    offered = chain(strategy(situation), rest)
    new = (each for each in offered if situation.seen.admit(pool.sentences[each.sentence].text))
    chosen = list(islice(new, situation.budget))
    judgements = situation.judge([choice.sentence for choice in chosen])
    return [
        Pick(
            **vars(pool.sentences[choice.sentence]),
            places=situation.whole.places(pool.sentences[choice.sentence].text),
            reason=choice.reason,
            mention=None if choice.mention is None else pool.words(choice.mention),
            suggestions=judgement.suggestions,
        )
        for choice, judgement in zip(chosen, judgements, strict=True)
    ]

"""The registered strategies. Ours is in `superposition`, and the three simple ones are here."""

from collections.abc import Iterator
from functools import partial

from ..util import interleave
from .search import Hits
from .situation import Choice, Situation, Strategy
from .superposition import superposition


def make_superposition(concepts: bool = True) -> Strategy:
    """`spacy-supercd.SuperpositionStrategy.v1`. Without `concepts`, it asks no "A but not B"."""
    return partial(superposition, concepts=concepts)


def make_plain() -> Strategy:
    """`spacy-supercd.PlainStrategy.v1`: the paper's form, the best hit of each query in turn."""
    return _plain


def make_uncertainty() -> Strategy:
    """`spacy-supercd.UncertaintyStrategy.v1`: the most doubtful of a random shortlist."""
    return _uncertainty


def make_random() -> Strategy:
    """`spacy-supercd.RandomStrategy.v1`."""
    return _random


def _plain(situation: Situation) -> Iterator[Choice]:
    pool, evidence, searcher = situation.pool, situation.evidence, situation.searcher

    def choices(label: str, hits: Hits) -> Iterator[Choice]:
        keep = (hits.fits > 0) & (evidence.of_kind(label, pool.mentions)[hits.rows] > 0.5)
        for row, broader in zip(hits.rows[keep].tolist(), hits.broader[keep], strict=True):
            sentence = int(pool.mentions.texts[row])
            if pool.sentences[sentence].text not in situation.seen:  # or the query loses its turn
                reason = f"{label}: {searcher.question(broader, hits.query.excluded)}"
                yield Choice(sentence, reason, row)

    asked = {label: searcher.ask(evidence.examples(label)) for label in situation.labels}
    return interleave(
        [interleave([choices(label, h) for h in own]) for label, own in asked.items()]
    )


def _uncertainty(situation: Situation) -> Iterator[Choice]:
    listed = situation.shortlist(situation.pool.shuffled(situation.seed))
    judged = dict(zip(listed, situation.judge(listed), strict=True))
    bits = {number: each.total_doubt(situation.aim) for number, each in judged.items()}
    for number in sorted(filter(bits.get, listed), key=lambda number: -bits[number]):
        is_scored = judged[number].scores.keys() - judged[number].unscored
        yield Choice(number, "the model is unsure" if is_scored else "the model marks entities")


def _random(situation: Situation) -> Iterator[Choice]:
    order = situation.pool.shuffled(situation.seed)
    return (Choice(number, "drawn at random") for number in order)

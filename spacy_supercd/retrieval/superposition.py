"""Our strategy: cover what the labels' questions find and the model doubts, in few words."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy
from numpy.typing import NDArray

from ..util import interleave
from .coverage import Coverage
from .interest import Interest
from .situation import SHORTLIST, Choice, Situation

INTEREST = 0.5  # the weight of a likeness or an answer, beside one bit of the model's doubt
MIN_WEIGHT, MAX_MENTIONS = 0.05, 3000  # coverage takes their square in time and memory
RESERVED = 1 / 3  # of the budget, for the labels in turn; even shares cost accuracy
READING = 1.2  # how much longer than the pool's usual sentence the picks may be, on average
WORTH_NAMING = 0.2  # the share of a mention's weight that makes a part of it a reason


def superposition(situation: Situation, concepts: bool = True) -> Iterator[Choice]:
    """Choose greedily from a shortlist, on which the user's model has a say."""
    pool = situation.pool
    # Text with no spaces has about a word to eight characters here, which keeps it in proportion.
    lengths = numpy.array([max(len(s.text.split()), len(s.text) / 8) for s in pool.sentences])
    interest = Interest.measure(situation, concepts)
    listed = situation.shortlist(_sample(situation, interest, lengths))
    rows, parts = _weigh(situation, interest, listed)
    if not len(rows):
        return
    numbers, sentences = numpy.unique(pool.mentions.texts[rows], return_inverse=True)
    directions = situation.evidence.directions
    known = directions(situation.evidence.settled(situation.labels))
    coverage = Coverage(sentences, directions(pool.mentions[rows]), parts.sum(1), known)
    turns = _turns(situation, interest.label[rows], parts)
    is_open, allowance, spare = numpy.ones(len(numbers), bool), READING * lengths.mean(), 0.0
    for among in turns:
        if not (able := is_open & (numpy.bincount(sentences, among) > 0)).any():
            if among.all():
                return
            continue
        # Once the picks have run long, a sentence must be worth its words.
        gains = coverage.gains(among) / (lengths[numbers] if spare < 0 else 1)
        best = int(numpy.where(able, gains, -1).argmax())
        leader = coverage.leader(best, among)
        row = int(rows[leader])
        yield Choice(int(numbers[best]), _reason(situation, interest, row, parts[leader]), row)
        coverage.settle(best)
        is_open[best] = False
        spare += allowance - lengths[numbers[best]]


def _sample(situation: Situation, interest: Interest, lengths: NDArray) -> Iterator[int]:
    """Draw sentences in proportion to their interest. The best alone would not be typical."""
    mentions, rng = situation.pool.mentions, numpy.random.default_rng(situation.seed)
    luck = rng.exponential(size=len(lengths)) * lengths**0.5
    # Mentions that end on the same word are mostly one, and share a vote.
    sure = mentions.detectors.max(1, initial=0)
    ends = numpy.unique(mentions.texts << 24 | mentions.offsets[:, 1], return_inverse=True)[1]
    votes = interest.total * sure / numpy.bincount(ends, sure)[ends].clip(1)

    def ranked(among: NDArray | bool) -> Iterator[int]:
        keys = numpy.bincount(mentions.texts, votes * among, len(lengths)) / luck
        return iter((-keys).argsort(kind="stable")[: numpy.count_nonzero(keys)].tolist())

    by_label = interleave(ranked(interest.label == n) for n in range(len(situation.labels)))
    return chain(islice(by_label, SHORTLIST * _reserved(situation) // 2), ranked(True))


def _weigh(situation: Situation, interest: Interest, listed: list[int]) -> tuple[NDArray, NDArray]:
    """The shortlist's weightiest mentions, and each one's answer, likeness and doubt: [rows, 3]."""
    mentions, listed = situation.pool.mentions, sorted(listed)
    rows = numpy.flatnonzero(numpy.isin(mentions.texts, listed))
    offsets = numpy.split(mentions.offsets[rows], mentions.texts[rows].searchsorted(listed[1:]))
    judged = zip(situation.judge(listed), offsets, strict=False)
    doubts = numpy.concatenate([[], *(each.doubts(own, situation.aim) for each, own in judged)])
    parts = [INTEREST * interest.answer[rows], INTEREST * interest.likeness[rows], doubts]
    weighed = numpy.stack(parts, 1) * interest.kind[rows, None]
    weights = weighed.sum(1)
    best = (-weights).argsort(kind="stable")[: min(MAX_MENTIONS, (weights > MIN_WEIGHT).sum())]
    return rows[numpy.sort(best)], weighed[numpy.sort(best)]


def _turns(situation: Situation, labels: NDArray, parts: NDArray) -> Iterator[NDArray]:
    """For each pick, the mentions that count: a label's, the rare and weak first, and then all."""
    masks = [labels == number for number in range(len(situation.labels))]
    examples = numpy.array([len(situation.evidence.examples(each)) for each in situation.labels])
    weakness = numpy.array([parts[own, 2].sum() / (1e-6 + parts[own].sum()) for own in masks])
    turns = numpy.zeros(len(masks))
    for _ in range(_reserved(situation)):
        standing = (examples + 3 * turns) / (0.25 + weakness)
        turns[label := numpy.lexsort([standing, turns > 0])[0]] += 1
        yield masks[label]
    while True:
        yield numpy.ones(len(labels), bool)


def _reserved(situation: Situation) -> int:
    return min(situation.budget, max(len(situation.labels), round(RESERVED * situation.budget)))


def _reason(situation: Situation, interest: Interest, row: int, parts: NDArray) -> str:
    """Name each part of a mention's weight that counted."""
    answers, resembles, is_doubted = parts >= WORTH_NAMING * parts.sum()
    label, named = situation.labels[interest.label[row]], []
    if answers:
        named.append(situation.searcher.question(interest.broader[row], interest.excluded[row]))
    if resembles:
        named.append(f"resembles “{situation.evidence.words[interest.nearest[row]]}”")
    if is_doubted:
        mentions = situation.pool.mentions
        (judgement,) = situation.judge([int(mentions.texts[row])])
        start, end = mentions.offsets[row]
        span = judgement.likeliest(start, end, situation.aim)
        label = label if named else span.label
        if span in judgement.unscored:
            named.append(f"the model marks it as {span.label}")
        else:
            whether = "" if span.label == label else f" whether it is {span.label}"
            named.append(f"the model is unsure{whether}")
    return f"{label}: {'; '.join(named)}"

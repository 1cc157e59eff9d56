"""Spend an annotation budget across labels and their questions."""

import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import islice

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc

from ..corpus.gold import gold_spans
from ..corpus.records import CharSpan, overlap_keys
from ..models.layout import batch_docs
from .coverage import Coverage
from .judgement import Judge, Judgement
from .mentions import MentionEncoder, Mentions
from .pool import Pool, Sentence
from .shortlist import Hit, Searcher, interleave

SHORTLIST = 8  # sentences that the user's model reads, for each one picked
MIN_SHORTLIST, MAX_SHORTLIST = 120, 2000  # coverage takes its square in memory
REPEAT = 0.6  # what is left of a question's worth each time that it is asked
LEFT_OVER = "drawn at random: the questions have no more answers"


@dataclass(frozen=True)
class Pick(Sentence):
    """A sentence worth annotating."""

    reason: str
    mention: str | None  # the words that the reason is about
    suggestions: list[CharSpan]  # the current model's entities


def select(
    encoder: MentionEncoder,
    examples: Sequence[Doc],
    pool: Pool,
    judge: Judge,
    *,
    budget: int,
    seen: set[str],
) -> list[Pick]:
    """Pick up to `budget` sentences that have none of the `overlap_keys` in `seen`."""
    unseen = numpy.array([seen.isdisjoint(overlap_keys(s.text)) for s in pool.sentences], bool)
    mentions = pool.mentions[unseen[pool.mentions.texts]]
    searcher = Searcher(encoder, mentions)
    known, by_label = _encode_examples(encoder, examples)
    questions = {label: searcher.ask(label, *found) for label, found in sorted(by_label.items())}
    hits = searcher.shortlist(questions, min(max(MIN_SHORTLIST, SHORTLIST * budget), MAX_SHORTLIST))

    def judged(numbers: Collection[int]) -> dict[int, Judgement]:
        return dict(zip(numbers, judge([pool.sentences[n].text for n in numbers]), strict=True))

    judgements = judged(sorted({mentions.texts[hit.row] for hit in hits}))
    coverage = Coverage(mentions, hits, judgements, known)
    chosen: dict[int, tuple[str, str | None]] = {}
    for hit in islice(_take_turns(hits, coverage, mentions.texts), budget):
        number, (start, end) = mentions.texts[hit.row], mentions.offsets[hit.row]
        chosen[number] = f"{hit.label}: {hit.reason}", pool.sentences[number].text[start:end]
    rest = [number for number in numpy.flatnonzero(unseen).tolist() if number not in chosen]
    drawn = random.Random(0).sample(rest, min(len(rest), budget - len(chosen)))
    chosen |= dict.fromkeys(drawn, (LEFT_OVER, None))
    judgements |= judged(drawn)
    return [
        Pick(
            **vars(pool.sentences[n]),
            reason=why,
            mention=words,
            suggestions=judgements[n].suggestions,
        )
        for n, (why, words) in chosen.items()
    ]


def _take_turns(hits: list[Hit], coverage: Coverage, sentences: NDArray) -> Iterator[Hit]:
    """Let the labels take turns, each with its most rewarding hit."""
    asked, taken = Counter[tuple[str, int | None]](), set[int]()

    def cost(hit: Hit) -> float:
        repeats = asked[hit.label, hit.question]
        return -coverage.gain(sentences[hit.row]) * hit.fit * REPEAT**repeats

    def best_first(own: list[Hit]) -> Iterator[Hit]:
        # A hit's worth only falls, so only the one on top needs working out again.
        heap = sorted((cost(hit), number) for number, hit in enumerate(own))
        while heap:
            stale, number = heappop(heap)
            if sentences[(hit := own[number]).row] in taken:
                continue
            if (fresh := cost(hit)) > stale:
                heappush(heap, (fresh, number))
                continue
            asked[hit.label, hit.question] += 1
            taken.add(sentences[hit.row])
            coverage.settle(sentences[hit.row])
            yield hit

    labels = sorted({hit.label for hit in hits})
    return interleave(best_first([hit for hit in hits if hit.label == label]) for label in labels)


def _encode_examples(
    encoder: MentionEncoder, examples: Sequence[Doc]
) -> tuple[Mentions, dict[str, tuple[Mentions, list[str]]]]:
    """Every mention of the examples, marked or not; and each label's, with their words."""
    tables, marked, gold = [], [], []
    for batch in batch_docs(examples):
        docs = [examples[i] for i in sorted(batch)]
        spans = [span for doc in docs for span in gold_spans(doc)]
        tables.append(encoder.encode(docs, spans))
        marked.append(tables[-1][numpy.arange(len(spans))])
        gold += spans
    table, labels = Mentions.join(marked), numpy.array([span.label_ for span in gold])
    by_label = {
        label: (table[labels == label], [span.text for span in gold if span.label_ == label])
        for label in set(labels.tolist())
    }
    return Mentions.join(tables), by_label

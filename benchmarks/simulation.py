"""Rounds of annotation on a corpus: its training file is the pool, and its labels the annotator."""

import random
from collections.abc import Sequence
from functools import cached_property

from common import Result, new_pipeline
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import filter_spans

import spacy_supercd as supercd
from spacy_supercd.corpus.gold import bare_copy
from spacy_supercd.retrieval.pool import Pool

# The registered strategies, as `superposition_retriever` takes them
STRATEGIES = {
    "ours": {"@misc": "spacy-supercd.SuperpositionStrategy.v1"},
    "no_concepts": {"@misc": "spacy-supercd.SuperpositionStrategy.v1", "concepts": False},
    "plain": {"@misc": "spacy-supercd.PlainStrategy.v1"},
    "uncertainty": {"@misc": "spacy-supercd.UncertaintyStrategy.v1"},
}

Entity = tuple[int, int, int, str]  # the number of its text, its token offsets and its label


class Simulation:
    """Texts are known by their row in `train`. Selection is given their words alone."""

    def __init__(self, train: list[Doc], test: list[Doc]) -> None:
        self.train, self.test = train, test
        self.gold = [
            (number, span.start, span.end, span.label_)
            for number, doc in enumerate(test)
            for span in filter_spans(doc.spans["sc"])
        ]
        # One pipeline judges the pool, while the other is fitted to each strategy's picks.
        self._judge, self._learner = _on_given_tokens(), _on_given_tokens()
        self._fitted: dict[Language, tuple] = {}

    @cached_property
    def pool(self) -> Pool:
        """Encoded once, for all strategies and seeds."""
        retriever = self._judge.create_pipe("superposition_retriever")
        return retriever.index(doc.text for doc in self.train)

    def model(self, rows: Sequence[int], seed: int) -> Language:
        """A pipeline that has learnt from these rows."""
        if self._fitted.get(self._learner) == (*rows, seed):
            self._judge, self._learner = self._learner, self._judge
        return self._fit(self._judge, rows, seed)

    def rows(self, docs: list[Doc]) -> list[int]:
        """Where copies of training texts came from."""
        numbers = {doc.text: row for row, doc in enumerate(self.train)}
        return [numbers[doc.text] for doc in docs]

    def round(
        self, strategy: str, seeds: list[int], added: list[int], budget: int, seed: int
    ) -> Result:
        """Add a strategy's picks to those of earlier rounds, and note what was `suggested`."""
        rows = seeds + added
        if strategy == "random":
            rest = sorted(set(range(len(self.train))) - set(rows))
            return self.outcome(seeds, added + random.Random(seed).sample(rest, budget), seed)
        nlp = self.model(rows, seed)
        retriever = nlp.create_pipe(
            "superposition_retriever", config={"strategy": STRATEGIES[strategy]}
        )
        picks = retriever.select([self.train[row] for row in rows], self.pool, budget)
        # A long text is cut into sentences, and a pick of one has the whole text annotated.
        picked = list(dict.fromkeys(pick.index for pick in picks if pick.index not in rows))
        suggested = _entities(nlp, [self.train[row] for row in picked])
        return self.outcome(seeds, added + picked, seed) | {
            "picked": picked,
            "suggested": suggested,
        }

    def outcome(self, seeds: list[int], added: list[int], seed: int) -> Result:
        """Fit to both, and give the test scores, the entities and what was annotated."""
        found = _entities(self._fit(self._learner, seeds + added, seed), self.test)
        return {
            "f1": f1(found, self.gold),
            "words": sum(len(self.train[row]) for row in added),
            "mentions": sum(len(self.train[row].spans["sc"]) for row in added),
            "added": added,
            "found": found,
        }

    def _fit(self, nlp: Language, rows: Sequence[int], seed: int) -> Language:
        if self._fitted.get(nlp) != (*rows, seed):
            supercd.fit(nlp, [self.train[row] for row in rows], seed=seed)
            self._fitted[nlp] = (*rows, seed)
        return nlp


def f1(found: Sequence[Entity], gold: Sequence[Entity]) -> float:
    """Micro-averaged, in percent."""
    return 200 * len(set(map(tuple, found)) & set(gold)) / max(len(found) + len(gold), 1)


def _entities(nlp: Language, texts: list[Doc]) -> list[Entity]:
    docs = nlp.pipe(bare_copy(doc, nlp.vocab) for doc in texts)
    return [(n, ent.start, ent.end, ent.label_) for n, doc in enumerate(docs) for ent in doc.ents]


def _on_given_tokens() -> Language:
    """The corpora are tokenised already, with a space after each token."""
    nlp = new_pipeline()
    nlp.tokenizer = lambda text: Doc(
        nlp.vocab, words := text.split(" "), [True] * (len(words) - 1) + [False]
    )
    return nlp

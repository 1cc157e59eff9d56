"""The SuperCD paper's protocol on one corpus. The tables about selection share its results."""

from functools import cached_property

from baselines import NAMES, Baselines
from common import Bench, Result
from simulation import Simulation

import spacy_supercd as supercd
from spacy_supercd.corpus.gold import label_set

PAPER_CORPORA = ("wnut17", "wnut16", "conll")


class Experiment:
    """The usual budget is five sentences a label."""

    def __init__(self, bench: Bench, corpus: str) -> None:
        self.bench, self.corpus = bench, corpus
        self.simulation = Simulation(bench.read(corpus, "train"), bench.read(corpus, "test"))
        self.budget = 5 * len(label_set(self.simulation.train))

    def seeds(self, seed: int, shots: int = 5) -> list[int]:
        """The paper's seed set, or its first sentence for each label. Else five spans a label."""
        train = self.simulation.train
        if self.corpus not in PAPER_CORPORA:
            return self.simulation.rows(supercd.sample_support(train, shots, seed=seed))
        rows = self.bench.draws(self.corpus, "splits")[seed]
        if shots == 5:
            return rows
        return self.simulation.rows(supercd.sample_support([train[i] for i in rows], shots))

    def one_round(self, name: str, seed: int, times: int = 1, shots: int = 5) -> Result:
        """Add so many times the usual budget at once, by a strategy or a baseline."""

        def run(seed: int) -> Result:
            seeds = self.seeds(seed, shots)
            if name == "nothing":
                return self.simulation.outcome(seeds, [], seed)
            if name == "whole_pool":
                rest = sorted(set(range(len(self.simulation.train))) - set(seeds))
                return self.simulation.outcome(seeds, rest, seed)
            if name in NAMES:
                added = self._baselines.pick(name, seeds, times * self.budget, seed)
                return self.simulation.outcome(seeds, added, seed)
            return self.simulation.round(name, seeds, [], times * self.budget, seed)

        row = name + (f"-{times}x" if times > 1 else "") + ("-1shot" if shots == 1 else "")
        return self.bench.once(f"selection/{self.corpus}/{row}", seed, run)

    def rounds(self, count: int, seed: int) -> list[Result]:
        """From the seeds alone, then after each of so many rounds of our picks."""
        results = [self.one_round("nothing", seed), self.one_round("ours", seed)]

        def run(seed: int) -> Result:
            added = results[-1]["added"]
            return self.simulation.round("ours", self.seeds(seed), added, self.budget, seed)

        for number in range(2, count + 1):
            results.append(self.bench.once(f"selection/{self.corpus}/round{number}", seed, run))
        return results

    @cached_property
    def _baselines(self) -> Baselines:
        return Baselines(self.simulation)

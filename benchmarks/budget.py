"""How many random sentences match three rounds of picks, and the SuperCD paper's Figure 7."""

from itertools import chain
from statistics import mean

import numpy
from common import Bench, effort, print_row, spread
from experiment import PAPER_CORPORA, Experiment

import spacy_supercd as supercd

ROUNDS = 3
RANDOM_TIMES = (1, 3, 6, 12)  # the usual budget


def print_rounds(bench: Bench) -> None:
    """Where our F1 falls on the random curve, which is taken as straight in the budget's log."""
    print_row(
        "Corpus",
        *(f"Round {n + 1}" for n in range(ROUNDS)),
        *(f"Random × {n}" for n in RANDOM_TIMES),
        "Worth",
    )
    curves, cells = [], []
    for corpus in PAPER_CORPORA:
        with supercd.reuse_features():
            experiment, seeds = Experiment(bench, corpus), range(bench.seeds)
            ours = zip(*(experiment.rounds(ROUNDS, seed)[1:] for seed in seeds), strict=True)
            drawn = (
                [experiment.one_round("random", s, times) for s in seeds] for times in RANDOM_TIMES
            )
            cells.append([*ours, *drawn])
            curves.append([mean(each["f1"] for each in results) for results in cells[-1]])
    for name, curve in zip((*PAPER_CORPORA, "mean"), (*curves, numpy.mean(curves, 0)), strict=True):
        goal, random = curve[ROUNDS - 1], numpy.maximum.accumulate(curve[ROUNDS:])
        worth = numpy.exp(numpy.interp(goal, random, numpy.log(RANDOM_TIMES))) / ROUNDS
        print_row(
            name,
            *(f"{each:.1f}" for each in curve),
            f"{'over ' * bool(goal > random[-1])}{worth:.1f}",
        )
    print_row("words / mentions", *(effort([*chain(*each)]) for each in zip(*cells, strict=True)))


def print_ceiling(bench: Bench) -> None:
    """With every sentence of the pool annotated. `full_data.py` has CoNLL."""
    for corpus in ("wnut17", "wnut16"):
        with supercd.reuse_features():
            experiment, seeds = Experiment(bench, corpus), range(bench.seeds)
            print_row(corpus, spread([experiment.one_round("whole_pool", s) for s in seeds]))


def print_figure(bench: Bench) -> None:
    """One round on WNUT17, by the shots of the seeds and the sentences added for each label."""
    experiment, names = Experiment(bench, "wnut17"), ("random", "bert_km", "ours")
    settings = [(1, 1), *((5, times) for times in range(1, 5))]
    results = {(name, *each): [] for name in names for each in settings}
    for seed in range(bench.seeds):
        for shots, times in settings:
            for name in names:
                results[name, shots, times].append(experiment.one_round(name, seed, times, shots))
    print_row("Shots", *names)
    for shots, times in settings:
        cells = (results[name, shots, times] for name in names)
        print_row(f"{shots}+{5 * times}", *(f"{spread(each)} ({effort(each)})" for each in cells))


if __name__ == "__main__":
    bench = Bench(__doc__)
    if bench.wants("rounds"):
        print_rounds(bench)
    if bench.wants("ceiling"):
        print_ceiling(bench)
    if bench.wants("figure"):
        with supercd.reuse_features():
            print_figure(bench)

"""The SuperCD paper's 5+5-shot comparison (Tables 1 and 2, Figure 5), and two other domains."""

from collections import defaultdict
from statistics import mean

from baselines import NAMES
from common import Bench, Result, print_row, spread
from experiment import PAPER_CORPORA, Experiment
from simulation import STRATEGIES, Entity, f1
from spacy.tokens import Doc, Span

import spacy_supercd as supercd
from spacy_supercd.models.starter import Starter
from spacy_supercd.retrieval.mentions import MentionEncoder

OTHER_CORPORA = ("bionlp13cg", "mit_restaurant")
OTHER_ROWS = ("nothing", "random", "ours")

Table = dict[str, list[Result]]


def run_corpus(bench: Bench, corpus: str, rows: list[str]) -> Table:
    """Each row's results, with `unseen`: the F1 on concepts that no seed's mention has."""
    experiment, table = Experiment(bench, corpus), defaultdict(list)
    for seed in range(bench.seeds):  # outermost, so that the strategies share the seeds' model
        for name in rows:
            table[name].append(experiment.one_round(name, seed))
    simulation, encoder = experiment.simulation, MentionEncoder(Starter.find("auto", "en"))
    found = [each for results in table.values() for result in results for each in result["found"]]
    concepts = narrowest_concepts(encoder, simulation.test, found + simulation.gold)
    for seed in range(bench.seeds):
        seeds = [simulation.train[row] for row in experiment.seeds(seed)]
        marked = [(n, s.start, s.end, "") for n, doc in enumerate(seeds) for s in doc.spans["sc"]]
        shown = set(narrowest_concepts(encoder, seeds, marked).values())
        for results in table.values():
            both = (results[seed]["found"], simulation.gold)
            unseen = ([e for e in each if concepts[tuple(e[:3])] not in shown] for each in both)
            results[seed]["unseen"] = f1(*unseen)
    return table


def narrowest_concepts(encoder: MentionEncoder, docs: list[Doc], entities: list[Entity]) -> dict:
    """What our extractor takes each entity for, by its text's number and its offsets."""
    places, given = sorted({tuple(each[:3]) for each in entities}), [[] for _ in docs]
    for number, start, end in places:
        given[number].append(Span(docs[number], start, end))
    mentions = encoder.encode(docs, given)[: len(places)]
    return dict(zip(places, encoder.narrowest(mentions), strict=True))


def print_table(bench: Bench, corpora: tuple[str, ...], rows: list[str]) -> None:
    """Each corpus's F1, then means over them all."""
    tables = []
    for corpus in corpora if rows else ():
        with supercd.reuse_features():
            tables.append(run_corpus(bench, corpus, rows))
    print_row("Added", *corpora, "Mean", "Unseen concepts", "Words", "Mentions")
    for name in rows:
        results = [each for table in tables for each in table[name]]
        formats = {"f1": ".1f", "unseen": ".1f", "words": ".0f", "mentions": ".0f"}
        means = (format(mean(each[key] for each in results), f) for key, f in formats.items())
        print_row(name, *(spread(table[name]) for table in tables), *means)


if __name__ == "__main__":
    bench = Bench(__doc__)
    print_table(
        bench, PAPER_CORPORA, [*filter(bench.wants, ("nothing", "random", *NAMES, *STRATEGIES))]
    )
    print_table(bench, OTHER_CORPORA, [*OTHER_ROWS] if bench.wants("other") else [])

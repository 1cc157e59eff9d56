"""The problem itself: labels that are wider or narrower than their seeds show, and a rare one."""

import random
from collections import defaultdict
from statistics import mean
from typing import NamedTuple

from common import Bench, Result, effort, print_row, spread
from simulation import Simulation
from spacy.tokens import Doc, Span

import spacy_supercd as supercd
from spacy_supercd.corpus.gold import bare_copy, label_set

ROWS = ("nothing", "random", "no_concepts", "ours")
GENIA_POOL, GENIA_TEST = 2000, 500  # its first sentences
RARE, RARE_SHARE, RARE_BUDGET = "corporation", 0.01, 30


class Task(NamedTuple):
    """The seeds show only some fine types. The hidden ones belong to a label, or to none."""

    corpus: str
    shown: dict[str, str]
    hidden: dict[str, str | None]


PROTEINS = ("protein_family_or_group", "protein_complex", "protein_subunit")
TASKS = {
    "music coarse": Task(
        "crossner_music",
        {"musicalartist": "artist", "album": "work"},
        {"band": "artist", "song": "work"},
    ),
    "ai coarse": Task(
        "crossner_ai",
        {"university": "organisation", "country": "place"},
        {"organisation": "organisation", "conference": "organisation", "location": "place"},
    ),
    "genia coarse": Task(
        "genia36",
        {"protein_molecule": "protein", "cell_line": "cell"},
        {"cell_type": "cell"} | dict.fromkeys(PROTEINS, "protein"),
    ),
    "music narrow": Task(
        "crossner_music",
        {"band": "band", "song": "song"},
        dict.fromkeys(["musicalartist", "album"]),
    ),
    "ai narrow": Task(
        "crossner_ai",
        {"university": "university", "country": "country"},
        dict.fromkeys(["organisation", "location"]),
    ),
    "genia narrow": Task(
        "genia36",
        {"protein_molecule": "protein_molecule", "cell_line": "cell_line"},
        dict.fromkeys(["cell_type", *PROTEINS]),
    ),
}


def relabel(docs: list[Doc], labels: dict[str, str | None]) -> list[Doc]:
    """Copies with the fine types as labels, and any other left unmarked."""
    copies = [bare_copy(doc, doc.vocab) for doc in docs]
    for doc, copy in zip(docs, copies, strict=True):
        kept = {(s.start, s.end, labels[s.label_]) for s in doc.spans["sc"] if labels.get(s.label_)}
        copy.spans["sc"] = [Span(copy, *each) for each in sorted(kept)]
    return copies


def compare(
    bench: Bench, name: str, simulation: Simulation, seedable: list[Doc], budget: int
) -> dict:
    """Each row's results, from five spans a label among `seedable`."""

    def run(seed: int) -> Result:
        seeds = simulation.rows(supercd.sample_support(seedable, 5, seed=seed))
        if row == "nothing":
            return simulation.outcome(seeds, [], seed)
        return simulation.round(row, seeds, [], budget, seed)

    table = defaultdict(list)
    for seed in range(bench.seeds):
        for row in ROWS:
            table[row].append(bench.once(f"boundaries/{name}/{row}", seed, run))
    return table


def run_task(bench: Bench, name: str, task: Task) -> dict[str, list[Result]]:
    """With `hidden`: the share of the hidden types' test mentions that were taken for entities."""
    train, test = bench.read(task.corpus, "train"), bench.read(task.corpus, "test")
    if task.corpus == "genia36":
        train, test = train[:GENIA_POOL], test[:GENIA_TEST]
    else:
        train += bench.read(task.corpus, "dev")  # the training file has only 100 sentences
    simulation = Simulation(*(relabel(docs, task.shown | task.hidden) for docs in (train, test)))
    pairs = zip(simulation.train, train, strict=True)
    seedable = [doc for doc, fine in pairs if task.hidden.keys().isdisjoint(label_set([fine]))]
    table = compare(bench, name, simulation, seedable, 5 * len(task.shown))
    hidden = [
        (n, s) for n, doc in enumerate(test) for s in doc.spans["sc"] if s.label_ in task.hidden
    ]
    for result in (each for results in table.values() for each in results):
        found = {(n, start, end): label for n, start, end, label in result["found"]}
        taken = ((found.get((n, s.start, s.end)), task.hidden[s.label_]) for n, s in hidden)
        result["hidden"] = 100 * mean(
            got is not None and want in (None, got) for got, want in taken
        )
        added = (span for row in result["added"] for span in train[row].spans["sc"])
        result["hidden mentions"] = sum(span.label_ in task.hidden for span in added)
    return table


def run_rare(bench: Bench) -> dict[str, list[Result]]:
    """A WNUT17 label, thinned out in the pool. `hidden` is false alarms in 1,000 empty texts."""
    train, test = (relabel(bench.read("wnut17", each), {RARE: RARE}) for each in ("train", "test"))
    empty = [doc for doc in train if not doc.spans["sc"]]
    rest = [doc for doc in train if doc.spans["sc"]]
    kept = random.Random(0).sample(rest, 5 + round(RARE_SHARE * len(empty)))
    table = compare(bench, "rare", Simulation(empty + kept, test), kept, RARE_BUDGET)
    blank = {number for number, doc in enumerate(test) if not doc.spans["sc"]}
    for result in (each for results in table.values() for each in results):
        result["hidden"] = 1000 * sum(each[0] in blank for each in result["found"]) / len(blank)
    return table


def main() -> None:
    """Print F1, and after it what `hidden` measures."""
    bench, tables = Bench(__doc__), []
    print_row("Task", *ROWS)
    for name in filter(bench.wants, (*TASKS, "rare")):
        table = run_task(bench, name, TASKS[name]) if name in TASKS else run_rare(bench)
        hidden = (mean(each["hidden"] for each in table[row]) for row in ROWS)
        print_row(
            name, *(f"{spread(table[row])}; {h:.0f}" for row, h in zip(ROWS, hidden, strict=True))
        )
        if name in TASKS:
            tables.append(table)
        else:
            print_row("its words / mentions", *(effort(table[row]) for row in ROWS))
    for key in ("f1", "words", "mentions", "hidden mentions") if tables else ():
        print_row(
            f"mean {key}", *(f"{mean(e[key] for t in tables for e in t[row]):.1f}" for row in ROWS)
        )


if __name__ == "__main__":
    with supercd.reuse_features():
        main()

"""Over replayed rounds: do the intervals, the advice and the likely mistakes hold?"""

import random
from dataclasses import replace
from functools import partial

import numpy
from common import Bench, Result, new_pipeline, print_row
from experiment import PAPER_CORPORA, Experiment
from spacy.tokens import Doc, Span

import spacy_supercd as supercd
from spacy_supercd.corpus.gold import bare_copy, label_set
from spacy_supercd.corpus.records import Record, char_spans
from spacy_supercd.report.advice import STEP, WORTH_IT, advise
from spacy_supercd.report.mistakes import likely_mistakes
from spacy_supercd.report.scores import Score, Scores, score
from spacy_supercd.training.cross_validation import cross_validate

CORPORA, ROUNDS = (*PAPER_CORPORA, "mit_restaurant"), 8
TEST_SIZES, DRAWS = (50, 200), 100
ROUND_SIZES, CORRUPTED = (30, 100), 0.1


def scored(docs: list[Doc], entities: list[list]) -> Scores:
    """From entities as a result holds them."""
    found = [[] for _ in docs]
    for number, *span in entities:
        found[number].append(Span(docs[number], *span))
    return score(map(char_spans, found), docs)


def subset(scores: Scores, rows: list[int]) -> Scores:
    """What a test set of just these texts would show."""
    by_label = {label: Score(each.counts[rows]) for label, each in scores.by_label.items()}
    return replace(scores, overall=Score(scores.overall.counts[rows]), by_label=by_label)


def coverage(models: list[Scores], size: int) -> str:
    """How often a random test set's interval holds the whole file's F1: overall, and by label."""
    rng, overall, by_label = random.Random(0), [], []
    for whole in models:
        for part in (subset(whole, rng.sample(range(whole.texts), size)) for _ in range(DRAWS)):
            overall.append((part.overall, whole.overall.f))
            by_label += [(each, whole.by_label[label].f) for label, each in part.by_label.items()]
    covered = (
        [each.interval[0] <= f <= each.interval[1] for each, f in pairs if each.is_telling]
        for pairs in (overall, by_label)
    )
    return " / ".join(f"{100 * numpy.mean(each):.0f}" if each else "too few" for each in covered)


def stops(
    experiment: Experiment, results: list[Result], models: list[Scores], seed: int
) -> list[str]:
    """The round after which the true curve is flat, and those after which we advise stopping."""
    sizes = numpy.array([len(experiment.seeds(seed)) + len(each["added"]) for each in results])
    slope, _ = numpy.polyfit(-(sizes**-0.5), [each["f1"] for each in results], 1)
    verdicts = [slope * (sizes**-0.5 - (sizes + STEP) ** -0.5) >= WORTH_IT]
    train = experiment.simulation.train
    suggested = [
        scored([train[i] for i in each["picked"]], each["suggested"]) for each in results[1:]
    ]
    rows = random.Random(seed).sample(range(models[0].texts), TEST_SIZES[-1])
    for tested in ([], [(n, subset(each, rows)) for n, each in zip(sizes, models, strict=True)]):
        advice = (advise(n, dict(tested[: r + 1]), suggested[:r]) for r, n in enumerate(sizes))
        verdicts.append([each.go_on for each in advice])
    return ["later" if all(each) else str(list(each).index(False)) for each in verdicts]


def corrupt(docs: list[Doc], labels: list[str], rng: random.Random) -> tuple[list[Doc], list]:
    """Give a tenth of the spans another label, a word more, another place or no mark."""
    spans = [(n, span) for n, doc in enumerate(docs) for span in doc.spans["sc"]]
    chosen = rng.sample(range(len(spans)), round(CORRUPTED * len(spans)))
    copies, spoilt = [bare_copy(doc, doc.vocab) for doc in docs], []
    for copy in copies:
        copy.spans["sc"] = []
    for number, (n, span) in enumerate(spans):
        start, end, label = span.start, span.end, span.label_
        kind = rng.choice(["label", "longer", "moved", "missing"]) if number in chosen else None
        if kind == "longer" and end < len(span.doc):
            end += 1
        elif kind == "moved":
            start = rng.choice([i for i in range(len(span.doc)) if i != start] or [start])
            end = start + 1
        elif kind:
            label = rng.choice([each for each in labels if each != label])
        new = [] if kind == "missing" else [Span(copies[n], start, end, label)]
        copies[n].spans["sc"].extend(new)
        spoilt += [(docs[n].text, char_spans([span, *new]))] if kind else []
    return copies, spoilt


def find_mistakes(experiment: Experiment, size: int, seed: int) -> Result:
    """How many of the first ten likely mistakes were made on purpose, in a round of our picks."""
    train = experiment.simulation.train
    picks = [train[i] for i in experiment.rounds(ROUNDS, seed)[-1]["added"][:size]]
    copies, corrupted = corrupt(picks, label_set(train), random.Random(seed))
    docs = [train[i] for i in experiment.seeds(seed)] + copies
    records = [Record(doc.text, "") for doc in docs]
    first = likely_mistakes(records, docs, cross_validate(new_pipeline(), docs))[:10]
    found = {
        number
        for number, (text, spans) in enumerate(corrupted)
        for each in first
        if each.record.text == text and any(map((each.marked or each.expected).overlaps, spans))
    }
    return {"found": len(found), "corrupted": len(corrupted)}


def main() -> None:
    """Print the table."""
    bench = Bench(__doc__, seeds=3)
    print_row(
        "Corpus",
        *(f"Covered, {size} texts" for size in TEST_SIZES),
        *("Flat after round", "Stop, no test set", f"Stop, {TEST_SIZES[-1]} test texts"),
        *(f"Corrupted in the first 10, {size} picks" for size in ROUND_SIZES),
        "Mean F1 by round",
    )
    for corpus in filter(bench.wants, CORPORA):
        with supercd.reuse_features():
            experiment, models, stopped, mistakes = Experiment(bench, corpus), [], [], []
            for seed in range(bench.seeds):
                results = experiment.rounds(ROUNDS, seed)
                models += (own := [scored(experiment.simulation.test, r["found"]) for r in results])
                stopped.append(stops(experiment, results, own, seed))
            for size in ROUND_SIZES:
                runs = bench.repeat(
                    f"mistakes/{corpus}/{size}", partial(find_mistakes, experiment, size)
                )
                mistakes.append(
                    ", ".join(f"{each['found']} of {each['corrupted']}" for each in runs)
                )
        rounds = (", ".join(each) for each in zip(*stopped, strict=True))
        curve = numpy.reshape([100 * each.overall.f for each in models], (-1, ROUNDS + 1)).mean(0)
        covered = (coverage(models, size) for size in TEST_SIZES)
        print_row(corpus, *covered, *rounds, *mistakes, ", ".join(f"{f:.1f}" for f in curve))


if __name__ == "__main__":
    main()

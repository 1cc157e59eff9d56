"""Test F1 from each seed set alone, with random sentences added, and with as many of our picks."""

import random
from statistics import mean, stdev

import spacy
from common import corpus_argument, seed_sets
from spacy.language import Language
from spacy.tokens import Doc

import spacy_supercd as supercd

SEED_SETS = 5


def score(nlp: Language, examples: list[Doc], test: list[Doc]) -> float:
    """Fit afresh, and return the test F1."""
    supercd.fit(nlp, examples)
    return 100 * supercd.evaluate(nlp, test)["ents_f"]


def main() -> None:
    """The budget is the size of the seed set: five sentences a label."""
    corpus = corpus_argument(__doc__)
    nlp = spacy.blank("en")
    nlp.add_pipe("bsr_span_ner")
    retriever = nlp.create_pipe("superposition_retriever")
    train, test = (
        list(supercd.read_docs(corpus / f"{s}.jsonl.gz", nlp)) for s in ("train", "test")
    )
    pool = retriever.index(doc.text for doc in train)
    results: dict[str, list[tuple[float, int]]] = {"seeds alone": [], "random": [], "our picks": []}
    for number, chosen in enumerate(seed_sets(corpus)[:SEED_SETS]):
        seeds, rest = [train[i] for i in chosen], sorted(set(range(len(train))) - set(chosen))
        results["seeds alone"].append((score(nlp, seeds, test), 0))
        picked = {pick.index for pick in retriever.select(seeds, pool, len(seeds))}
        drawn = random.Random(number).sample(rest, len(seeds))
        for name, rows in (("random", drawn), ("our picks", sorted(picked))):
            added = [train[i] for i in rows]
            results[name].append((score(nlp, seeds + added, test), sum(map(len, added))))
        print(f"Seed set {number}:", {name: rows[-1] for name, rows in results.items()}, flush=True)
    for name, rows in results.items():
        scores, words = zip(*rows, strict=True)
        print(f"{name}: F1 {mean(scores):.1f} ± {stdev(scores):.1f}, {mean(words):.0f} words added")


if __name__ == "__main__":
    main()

"""WNUT17's F1 from each seed set alone, with random sentences added, and with as many picks."""

from functools import cache

from common import Bench, Result, fit_and_score, new_pipeline, print_row, spread

import spacy_supercd as supercd

CORPUS = "wnut17"


def main() -> None:
    """The budget is the size of the seed set: five sentences a label."""
    bench, nlp = Bench(__doc__, seeds=5), new_pipeline()
    retriever = nlp.create_pipe("superposition_retriever")
    train, test = bench.read(CORPUS, "train"), bench.read(CORPUS, "test")
    pool = cache(lambda: retriever.index(doc.text for doc in train))

    def run(seed: int) -> Result:
        seeds = [train[i] for i in bench.draws(CORPUS, "splits")[seed]]
        result = {"nothing": fit_and_score(nlp, seeds, test, seed)["f1"], "nothing words": 0}
        picked = sorted({pick.index for pick in retriever.select(seeds, pool(), len(seeds))})
        drawn = bench.paper_examples(CORPUS, train, seed)[len(seeds) :]
        for name, added in (("random", drawn), ("picks", [train[i] for i in picked])):
            result[name] = fit_and_score(nlp, seeds + added, test, seed)["f1"]
            result[f"{name} words"] = sum(map(len, added))
        return result

    results = bench.repeat("first_round", run)
    print_row("Added", "F1", "Words to annotate")
    for name in ("nothing", "random", "picks"):
        print_row(name, spread(results, name), spread(results, f"{name} words"))


if __name__ == "__main__":
    with supercd.reuse_features():
        main()

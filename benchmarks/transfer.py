"""The BSR paper's 5-way tasks: train on a source's types, then learn five others."""

import random
from functools import cache, partial
from pathlib import Path

from common import Bench, Result, fit_and_score, new_pipeline, print_row, spread, threshold_gap
from spacy.tokens import Doc

import spacy_supercd as supercd

SOURCE_SENTENCES = 1000
# The source corpus, the target corpus, and the paper's F1 by shots
TASKS = {
    "within_bionlp": ("bionlp13cg", "bionlp13cg", {1: 27.33, 5: 52.69}),
    "within_genia": ("genia36", "genia36", {1: 25.65, 5: 42.56}),
    "genia_to_bionlp": ("genia36", "bionlp13cg", {1: 35.99, 5: 49.12}),
}


@cache
def read(bench: Bench, corpus: str, split: str) -> list[Doc]:
    """Each file is read once."""
    return bench.read(corpus, split)


def train_source(
    bench: Bench, corpus: str, hidden: list[str], sentences: int, base: str | Path, folder: Path
) -> Path:
    """A starter that has learnt a corpus's types but for the hidden ones, unless it is there."""
    if not (folder / "starter.json").exists():
        docs = random.Random(0).sample(read(bench, corpus, "train"), sentences)
        labels = {span.label_ for doc in docs for span in doc.spans["sc"]} - set(hidden)
        supercd.fit_starter(new_pipeline(starter=base), supercd.keep_labels(docs, labels), folder)
    return folder


def adapt(bench: Bench, corpus: str, shots: int, seed: int, starter: Path) -> Result:
    """Learn one of the fixed draws of five types, and score them on the test file."""
    way = bench.draws(corpus, "ways")[seed]
    support = supercd.sample_support(read(bench, corpus, "train"), shots, labels=way, seed=seed)
    test = supercd.keep_labels(read(bench, corpus, "test"), way)
    return fit_and_score(new_pipeline(starter=starter), support, test, seed)


def run(bench: Bench, source: str, target: str, shots: int, seed: int) -> Result:
    """Within a domain, the source stage never sees the five types. Across domains, it sees all."""
    hidden = bench.draws(target, "ways")[seed] if source == target else []
    folder = bench.results / "starters" / (f"{source}-{seed}" if hidden else source)
    starter = train_source(bench, source, hidden, SOURCE_SENTENCES, "auto", folder)
    return adapt(bench, target, shots, seed, starter)


def main() -> None:
    """Print the table."""
    bench = Bench(__doc__)
    print_row("Task", "Shots", "F1", "Published", "Best threshold adds")
    for name, (source, target, published) in TASKS.items():
        for shots in published if bench.wants(name) else ():
            once = partial(run, bench, source, target, shots)
            results = bench.repeat(f"transfer/{name}-{shots}", once)
            print_row(name, shots, spread(results), published[shots], threshold_gap(results))


if __name__ == "__main__":
    with supercd.reuse_features():
        main()

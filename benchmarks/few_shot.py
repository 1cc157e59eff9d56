"""Test F1 from five examples a label, in eight corpora and three languages."""

from typing import NamedTuple

from common import Bench, Result, fit_and_score, new_pipeline, print_row, spread, threshold_gap

import spacy_supercd as supercd


class Task(NamedTuple):
    """A corpus. One with a published figure is run on that paper's seed sets."""

    corpus: str
    published: float | None = None
    lang: str = "en"
    labels: tuple[str, ...] = ()


TASKS = [
    Task("wnut17", 45.07),
    Task("wnut16", 49.89),
    Task("conll", 78.18),
    Task("crossner_ai"),
    Task("crossner_music"),
    Task("mit_restaurant"),
    Task("germeval2014", lang="de", labels=("LOC", "ORG", "OTH", "PER")),
    Task("cluener_zh", lang="zh"),
]


def run_task(bench: Bench, task: Task) -> list[Result]:
    """Fit and score once for each seed."""
    nlp = new_pipeline(task.lang, precision=bench.precision)
    train, test = (bench.read(task.corpus, split, task.lang) for split in ("train", "test"))
    if task.labels:
        train, test = (supercd.keep_labels(docs, task.labels) for docs in (train, test))

    def run(seed: int) -> Result:
        if task.published:
            return fit_and_score(nlp, bench.paper_examples(task.corpus, train, seed), test, seed)
        return fit_and_score(nlp, supercd.sample_support(train, 5, seed=seed), test, seed)

    with supercd.reuse_features():
        return bench.repeat(f"few_shot/{bench.precision}/{task.corpus}", run)


def main() -> None:
    """Print the table."""
    bench = Bench(__doc__)
    print_row("Corpus", "F1", "Published", "Best threshold adds")
    for task in TASKS:
        if bench.wants(task.corpus):
            results = run_task(bench, task)
            print_row(task.corpus, spread(results), task.published, threshold_gap(results))


if __name__ == "__main__":
    main()

"""Test F1 on CoNLL from all its training sentences, and what tuning the encoder adds."""

from functools import partial

from common import Bench, Result, new_pipeline, print_row, score, spread, threshold_gap

import spacy_supercd as supercd

PUBLISHED = 91.6  # spaCy's ner on RoBERTa
SETTINGS = {"default": {}, "frozen": {"tune_encoder": False}}


def run(bench: Bench, settings: dict[str, bool], seed: int) -> Result:
    """Fit on the whole training file."""
    nlp = new_pipeline()
    supercd.fit(nlp, bench.read("conll", "train"), seed=seed, **settings)
    return score(nlp, bench.read("conll", "test"))


def main() -> None:
    """Print the table."""
    bench = Bench(__doc__, seeds=1)
    print_row("Fit", "F1", "Published", "Best threshold adds")
    for name, settings in SETTINGS.items():
        if bench.wants(name):
            results = bench.repeat(f"full_data/{name}", partial(run, bench, settings))
            print_row(name, spread(results), PUBLISHED, threshold_gap(results))


if __name__ == "__main__":
    with supercd.reuse_features():
        main()

"""What the benchmarks share: their one argument, and the SuperCD paper's seed sets."""

import argparse
import gzip
import json
from pathlib import Path


def corpus_argument(description: str | None) -> Path:
    """The folder named on the command line."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path, help="has train.jsonl.gz, test.jsonl.gz, splits.json")
    return parser.parse_args().corpus.resolve()


def seed_sets(corpus: Path) -> list[list[int]]:
    """Each 5-shot seed set, as row numbers of the training file."""
    return json.loads((corpus / "splits.json").read_bytes())


def train_rows(corpus: Path) -> list[dict]:
    """The lines of the training file."""
    with gzip.open(corpus / "train.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]

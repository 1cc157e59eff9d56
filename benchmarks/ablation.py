"""The BSR paper's ablation: 5-way 5-shot within BioNLP13CG, less one layer at a time.

Each span model starts from random weights and learns from the source types. The encoder and the
type space are the starter's, and the two layers serve only to detect mentions.
"""

from dataclasses import replace
from functools import partial

import torch
from common import Bench, Result, print_row, spread
from transfer import adapt, train_source

import spacy_supercd as supercd
from spacy_supercd.models.span_model import SpanModel
from spacy_supercd.models.starter import Starter

CORPUS = "bionlp13cg"
SOURCE_SENTENCES = 500
# What changes in the span model's sizes, and the paper's F1
VARIANTS = {
    "whole": ({}, 52.69),
    "no_bilstm": ({"recurrent": False}, 49.21),
    "no_biaffine": ({"biaffine": 0}, 50.27),
}


def run(bench: Bench, variant: str, seed: int) -> Result:
    """Swap the English starter's span model for an untrained one, then follow the protocol."""
    starter, folder = Starter.find("auto", "en"), bench.results / "starters" / f"{variant}-{seed}"
    torch.manual_seed(seed)
    sizes = replace(starter.manifest.sizes, **VARIANTS[variant][0])
    spans = SpanModel(starter.manifest.width, sizes, detectors=1)
    spans.standardise = starter.span_model().standardise
    starter.derive(folder / "untrained", spans, ["untrained"], known={})
    hidden = bench.draws(CORPUS, "ways")[seed]
    trained = train_source(bench, CORPUS, hidden, SOURCE_SENTENCES, folder / "untrained", folder)
    return adapt(bench, CORPUS, 5, seed, trained)


def main() -> None:
    """Print the table."""
    bench = Bench(__doc__)
    print_row("Span model", "F1", "Published")
    for variant, (_, published) in VARIANTS.items():
        if bench.wants(variant):
            results = bench.repeat(f"ablation/{variant}", partial(run, bench, variant))
            print_row(variant, spread(results), published)


if __name__ == "__main__":
    with supercd.reuse_features():
        main()

"""Inference and `fit`, beside spaCy's `ner` and SpanMarker on roberta-base, on the same cores."""

import os
import random
from functools import partial

import torch
from common import Bench, new_pipeline, print_row
from peers import spacy_ner, span_marker
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.loop import train_while_improving
from spacy.util import minibatch, registry
from timing import seconds

import spacy_supercd as supercd

SENTENCES = 700
DOCUMENT = 5000  # words
EPOCHS = 20


def inputs(bench: Bench) -> dict[str, tuple[bool, list[str]]]:
    """For each column, whether it goes through `nlp.pipe`, and its texts."""
    tweets, news = ([doc.text for doc in bench.read(c, "test")] for c in ("wnut17", "conll"))
    documents = [" ".join(words) for words in minibatch(" ".join(news).split(), DOCUMENT)][:2]
    tweets, news = (random.Random(0).sample(each, SENTENCES) for each in (tweets, news))
    return {
        "Tweets": (True, tweets),
        "News sentences": (True, news),
        "One tweet a call": (False, tweets[:200]),
        "5,000-word documents": (True, documents),
    }


def words_a_second(nlp: Language, piped: bool, texts: list[str]) -> float:
    """Tokenise and annotate the texts, after a warm-up."""
    list(nlp.pipe(" ".join(["warm"] * n) for n in range(1, 12))), nlp("Once more.")
    return _words(texts) / seconds(list, nlp.pipe(texts) if piped else map(nlp, texts))


def train_spacy(examples: list[Doc]) -> None:
    """Load roberta-base, and train with the optimiser and the batching of `spacy init config`."""
    nlp, data = spacy_ner(examples)
    settings = nlp.config.interpolate()["training"]
    parts = registry.resolve({name: settings[name] for name in ("optimizer", "batcher")})
    steps = train_while_improving(
        nlp,
        parts["optimizer"],
        ((epoch, batch) for epoch in range(EPOCHS) for batch in parts["batcher"](data)),
        lambda: (0.0, {}),
        **{name: settings[name] for name in ("dropout", "accumulate_gradient")},
        **{"eval_frequency": 1000, "patience": 0, "max_steps": 0, "before_update": None},
        **{"exclude": [], "annotating_components": []},
    )
    list(steps)


def time_inference(bench: Bench, examples: list[Doc]) -> None:
    """Training would not change the peers' speed."""
    systems = {"spaCy": spacy_ner(examples)[0], "spaCy, batching tuned": spacy_ner(examples)[0]}
    systems["spaCy, batching tuned"].get_pipe("transformer").cfg["max_batch_items"] = 256
    systems["spaCy, batching tuned"].batch_size = 1000
    for precision in ("auto", "float32", *["bfloat16"] * torch.cpu._is_avx512_bf16_supported()):
        supercd.fit(nlp := new_pipeline(precision=precision), examples)
        systems[f"Ours, {precision}"] = nlp
    columns = inputs(bench)
    speeds = {name: [] for name in systems}
    for column in columns.values():  # outermost, so that the rivals run close in time
        for name, nlp in systems.items():
            speeds[name].append(words_a_second(nlp, *column))
    if "SPAN_MARKER_PYTHON" in os.environ:
        texts = columns["Tweets"][1][:40]
        speeds["SpanMarker"] = [_words(texts) / span_marker(texts=texts)]
    print_row("Words a second", *columns)
    for name, own in speeds.items():
        print_row(
            name, *(f"{a:,.0f} ({a / b:.1f}×)" for a, b in zip(own, speeds["spaCy"], strict=False))
        )


def time_fit(examples: list[Doc]) -> None:
    """The first fit of a process also imports the libraries and loads the encoder."""
    fit = partial(supercd.fit, new_pipeline(), examples)
    first, later, peer = seconds(fit), seconds(fit), seconds(train_spacy, examples)
    print_row(f"On {len(examples)} tweets", "Seconds")
    print_row(f"spaCy, {EPOCHS} epochs", f"{peer:.0f}")
    print_row("The first `fit`", f"{first:.1f} ({peer / first:.0f}×)")
    print_row("A later `fit`", f"{later:.1f} ({peer / later:.0f}×)")


def _words(texts: list[str]) -> int:
    return sum(len(text.split()) for text in texts)


if __name__ == "__main__":
    bench = Bench(__doc__)
    examples = bench.paper_examples("wnut17", bench.read("wnut17", "train"), seed=0)
    if bench.wants("fit"):
        time_fit(examples)
    if bench.wants("inference"):
        time_inference(bench, examples)

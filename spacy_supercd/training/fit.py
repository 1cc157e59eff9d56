"""Few-shot training, with no dev set and nothing to tune."""

import logging
import math
import random
from collections.abc import Iterable, Iterator

import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Adam

from ..components.span_ner import SpanNER
from ..corpus.gold import as_docs, bare_copy, cut_annotated, is_annotated
from ..errors import SupercdError
from ..models.encoder import forget_features
from ..util import progress

BATCH_WORDS = 192
MIN_STEPS = 100
LEARN_RATE = 5e-4

logger = logging.getLogger("spacy_supercd")


def fit(
    nlp: Language,
    examples: Iterable[Doc | Example],
    *,
    component: str | None = None,
    seed: int = 0,
) -> None:
    """Train a pipeline's `bsr_span_ner` afresh, and touch nothing else in it.

    Args:
        nlp: The pipeline.
        examples: All the annotated texts so far. The labels come from them.
        component: The name of the component, if the pipeline has several.
        seed: The same seed gives the same model.
    """
    ner = _find_component(nlp, component)
    data = _prepare(nlp, as_docs(examples), ner.key)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        try:
            _train(ner, data, random.Random(seed))
        finally:
            forget_features(ner.model)


def _train(ner: SpanNER, data: list[Example], rng: random.Random) -> None:
    rng.shuffle(data)
    ner.initialize(lambda: data)
    batches_an_epoch = sum(map(len, data)) / BATCH_WORDS
    # Each text is seen less often as there come to be more of them.
    steps = round(max(MIN_STEPS, 40 * math.sqrt(batches_an_epoch), 3 * batches_an_epoch))
    optimizer = Adam(LEARN_RATE, use_averages=False)
    batches = _batches(data, rng)
    for step in progress(range(steps), "Training"):
        optimizer.learn_rate = LEARN_RATE * (1 - step / steps)
        ner.update(next(batches), sgd=optimizer)


def _find_component(nlp: Language, name: str | None) -> SpanNER:
    found = [
        pipe for each, pipe in nlp.components if isinstance(pipe, SpanNER) and name in (None, each)
    ]
    if len(found) != 1:
        raise SupercdError(
            f"fit needs exactly one bsr_span_ner among {nlp.component_names}. "
            'Add one with nlp.add_pipe("bsr_span_ner"), or choose one with component="name".'
        )
    if any("listener" in layer.name for layer in found[0].model.walk()):
        raise SupercdError("A component that listens to a shared encoder needs `spacy train`.")
    return found[0]


def _prepare(nlp: Language, docs: list[Doc], key: str) -> list[Example]:
    annotated = [doc for doc in docs if is_annotated(doc, key) and doc.text.strip()]
    if not annotated:
        groups = sorted({group for doc in docs for group in doc.spans})
        raise SupercdError(
            f"None of the {len(docs)} examples is annotated in doc.spans[{key!r}] or doc.ents. "
            f"Their span groups are {groups}."
        )
    if len(annotated) < len(docs):
        logger.warning("Left out %d empty or unannotated texts", len(docs) - len(annotated))
    pieces = (piece for doc in annotated for piece in cut_annotated(doc, key))
    return [Example(bare_copy(piece, nlp.vocab), piece) for piece in pieces]


def _batches(examples: list[Example], rng: random.Random) -> Iterator[list[Example]]:
    """Go through the examples for ever, in a new order each time."""
    size = min(BATCH_WORDS, sum(map(len, examples)))
    batch: list[Example] = []
    while True:
        for example in rng.sample(examples, len(examples)):
            batch.append(example)
            if sum(map(len, batch)) >= size:
                yield batch
                batch = []

"""Few-shot training, with no dev set and nothing to tune."""

import logging
import math
import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy
import torch
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Adam

from ..components.decoding import nested
from ..components.scoring import score_examples
from ..components.span_ner import SpanNER
from ..corpus.gold import as_docs, bare_copy, cut_annotated, is_annotated
from ..corpus.private import private_vocab
from ..errors import SupercdError
from ..models.bsr import listens
from ..models.encoder import forget_features, is_frozen
from ..models.threads import own_randomness
from ..models.tuning import tuning_encoder
from ..util import progress

BATCH_WORDS = 192
MIN_STEPS = 30
MAX_RATE = 5e-4
LEARNT = 0.7  # F1
TUNING_WORDS = 100_000
MAX_TUNING_STEPS = 600  # each costs as much as a dozen with a frozen encoder

logger = logging.getLogger("spacy_supercd")


def fit(
    nlp: Language,
    examples: Iterable[Doc | Example],
    *,
    component: str | None = None,
    seed: int = 0,
    tune_encoder: bool | None = None,
) -> None:
    """Train a pipeline's `bsr_span_ner` afresh, and touch nothing else in it.

    Args:
        nlp: The pipeline.
        examples: All the annotated texts so far. The labels come from them.
        component: The name of the component, if the pipeline has several.
        seed: The same seed gives the same model.
        tune_encoder: Whether to train the encoder too. By default, once there is enough to gain.
    """
    ner = find_component(nlp, component)
    data = prepare(nlp, examples, ner.key)
    words = sum(map(len, data))
    if tune_encoder is None:
        tune_encoder = words >= TUNING_WORDS
    # With more texts, each is seen less often, and the starter is trusted less.
    epoch = words / BATCH_WORDS
    steps = round(max(MIN_STEPS, 40 * math.sqrt(epoch), 3 * epoch))
    rate = min(MAX_RATE, 1e-4 * math.sqrt(1 + epoch))
    with started(ner, data, seed) as rng:
        train(ner, data, rng, steps, rate)
        if rate < MAX_RATE and not _has_learnt(ner, data):  # a task far from the starter's
            train(ner, data, rng, max(steps, 100), 2 * MAX_RATE)
        if tune_encoder and is_frozen(ner.model.layers[0]):
            with tuning_encoder(ner.model):
                train(ner, data, rng, min(steps // 3, MAX_TUNING_STEPS), 0.6 * rate)


def find_component(nlp: Language, name: str | None) -> SpanNER:
    """The `bsr_span_ner` with this name, or the only one."""
    found = [
        pipe for each, pipe in nlp.components if isinstance(pipe, SpanNER) and name in (None, each)
    ]
    if len(found) != 1:
        raise SupercdError(
            f"fit needs exactly one bsr_span_ner among {nlp.component_names}. "
            'Add one with nlp.add_pipe("bsr_span_ner"), or choose one with component="name".'
        )
    if listens(found[0].model):
        raise SupercdError("A component that listens to a shared encoder needs `spacy train`.")
    return found[0]


def prepare(nlp: Language, examples: Iterable[Doc | Example], key: str) -> list[Example]:
    """Cut the annotated texts into sentences."""
    docs = as_docs(examples)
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
    vocab = private_vocab(nlp)
    return [Example(bare_copy(piece, vocab), piece) for piece in pieces]


@contextmanager
def started(ner: SpanNER, data: list[Example], seed: int) -> Iterator[random.Random]:
    """Shuffle the data and start the component afresh. All chance within comes from `seed`."""
    numpy_state = numpy.random.get_state()  # Thinc's layers draw from it
    with own_randomness():
        torch.manual_seed(seed)
        numpy.random.seed(seed % 2**32)
        rng = random.Random(seed)
        rng.shuffle(data)
        try:
            ner.initialize(lambda: data)
            yield rng
        finally:
            numpy.random.set_state(numpy_state)
            forget_features(ner.model)


def train(ner: SpanNER, data: list[Example], rng: random.Random, steps: int, rate: float) -> None:
    """Update at a rate that falls to zero."""
    optimizer = Adam(rate, use_averages=False)
    batches = _batches(data, rng)
    for step in progress(range(steps), "Training"):
        optimizer.learn_rate = rate * (1 - step / steps)
        ner.update(next(batches), sgd=optimizer)


def _has_learnt(ner: SpanNER, data: list[Example]) -> bool:
    """Whether the component gets most of its own examples right, whatever its threshold."""
    docs = [bare_copy(example.predicted, example.predicted.vocab) for example in data]
    for doc, found in zip(docs, ner.predict(docs), strict=True):
        likely = nested(each for each in found if each.score >= 0.5)
        doc.spans[ner.key] = [Span(doc, each.start, each.end, each.label) for each in likely]
    scored = map(Example, docs, (example.reference for example in data))
    return score_examples(scored, ner.key)[f"spans_{ner.key}_f"] >= LEARNT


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

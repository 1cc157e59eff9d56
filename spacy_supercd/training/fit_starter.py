"""Source training (BSR paper, Algorithm 1): a starter for one domain, from a corpus in it."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..errors import SupercdError
from ..models.bsr import get_span_model
from ..models.starter import Starter
from .fit import BATCH_WORDS, MAX_RATE, MIN_STEPS, find_component, prepare, started, train

EPOCHS = (3, 2, 1)  # one for each subtask
SUBTASK_SENTENCES = 5000


def fit_starter(
    nlp: Language,
    source: Iterable[Doc | Example],
    folder: str | Path,
    *,
    component: str | None = None,
    seed: int = 0,
) -> None:
    """Train a pipeline's `bsr_span_ner` on a source corpus, and save the result as a starter.

    A later `fit` from that starter knows the corpus's mentions, and uses its types as features.
    The encoder stays frozen, so each text is encoded once.

    Args:
        nlp: A pipeline whose component has a starter to go on from.
        source: Annotated texts of the same domain as those to come. Their labels may differ.
        folder: Where to write the starter.
        component: The name of the component, if the pipeline has several.
        seed: The same seed gives the same starter.
    """
    ner = find_component(nlp, component)
    if "starter" not in ner.model.attrs:
        raise SupercdError("fit_starter needs the model spacy-supercd.StarterBSR.v1.")
    starter = Starter.find(ner.model.attrs["starter"], nlp.lang)
    if starter.part("known"):
        raise SupercdError(
            f"{ner.model.attrs['starter']} has learnt a source corpus already. "
            "Go on from the starter that it came from, with both corpora at once."
        )
    data = prepare(nlp, source, ner.key)
    with started(ner, data, seed) as rng:
        spans: Any = get_span_model(ner.model)
        spans.train_context(True)
        for number, epochs in enumerate(EPOCHS):
            subtask = data[number :: len(EPOCHS)][:SUBTASK_SENTENCES] or data
            steps = math.ceil(epochs * sum(map(len, subtask)) / BATCH_WORDS)
            train(ner, subtask, rng, max(steps, MIN_STEPS), MAX_RATE)
    starter.derive(Path(folder), spans, ["source"], {"weight": spans.types.weight.detach()})

"""spaCy's `ner` and SpanMarker, both on roberta-base, on the same five examples a label as us.

SpanMarker needs an older Transformers, so it runs in the Python that SPAN_MARKER_PYTHON names.
"""

import json
import os
import random
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

import spacy
from common import Bench, Result, new_pipeline, print_row, spread
from spacy.cli.init_config import init_config
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Adam, fix_random_seed, warmup_linear

import spacy_supercd as supercd

CORPUS = "mit_restaurant"
TEST_SENTENCES = 500
STEPS = 300
BATCH = 6

Entities = list[tuple[int, int, str]]


def spacy_ner(docs: list[Doc]) -> tuple[Language, list[Example]]:
    """The transformer pipeline of `spacy init config`, initialised, and its training examples."""
    config = init_config(lang="en", pipeline=["ner"], optimize="accuracy", gpu=True)
    config["components"]["transformer"]["model"]["name"] = "FacebookAI/roberta-base"
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    for doc in docs:
        doc.set_ents(doc.spans["sc"])
    examples = [Example(Doc(nlp.vocab, [token.text for token in doc]), doc) for doc in docs]
    nlp.initialize(lambda: examples)
    return nlp, examples


def predict(nlp: Language, test: list[Doc]) -> list[Entities]:
    """Each text's entities, on its own tokens."""
    docs = nlp.pipe(Doc(nlp.vocab, [token.text for token in doc]) for doc in test)
    return [[(ent.start, ent.end, ent.label_) for ent in doc.ents] for doc in docs]


def run_ours(support: list[Doc], test: list[Doc], seed: int) -> list[Entities]:
    """Default settings."""
    supercd.fit(nlp := new_pipeline(), support, seed=seed)
    return predict(nlp, test)


def run_spacy(support: list[Doc], test: list[Doc], seed: int) -> list[Entities]:
    """Its config's optimiser and peak rate, with the warm-up scaled to the run."""
    fix_random_seed(seed)
    nlp, examples = spacy_ner(support)
    optimizer = Adam(warmup_linear(5e-5, STEPS // 10, STEPS), L2=0.01, use_averages=False)
    for _ in range(STEPS):
        nlp.update(random.sample(examples, BATCH), drop=0.1, sgd=optimizer)
        optimizer.step_schedules()
    return predict(nlp, test)


def run_span_marker(support: list[Doc], test: list[Doc], seed: int) -> list[Entities]:
    """Trained on the same examples."""
    train = [{"tokens": [t.text for t in doc], "spans": gold(doc)} for doc in support]
    found = span_marker(seed=seed, train=train, test=[[t.text for t in doc] for doc in test])
    return [list(map(tuple, entities)) for entities in found]


def span_marker(**job: object) -> Any:
    """Hand a job to span_marker_peer.py."""
    command = [os.environ["SPAN_MARKER_PYTHON"], Path(__file__).with_name("span_marker_peer.py")]
    output = subprocess.check_output(command, input=json.dumps(job), text=True)
    return json.loads(output.splitlines()[-1])


SYSTEMS = {"bsr_span_ner": run_ours, "spacy_ner": run_spacy, "span_marker": run_span_marker}


def gold(doc: Doc) -> Entities:
    """A text's annotation."""
    return [(span.start, span.end, span.label_) for span in doc.spans["sc"]]


def run(bench: Bench, system: str, seed: int) -> Result:
    """F1 on test sentences, and on the examples, which shows if training was long enough."""
    support = supercd.sample_support(bench.read(CORPUS, "train"), 5, seed=seed)
    test = random.Random(0).sample(bench.read(CORPUS, "test"), TEST_SENTENCES)
    pairs = list(zip(SYSTEMS[system](support, test + support, seed), test + support, strict=True))

    def f1(pairs: list[tuple[Entities, Doc]]) -> float:
        right = sum(len(set(found) & set(gold(doc))) for found, doc in pairs)
        return 200 * right / sum(len(found) + len(gold(doc)) for found, doc in pairs)

    return {"f1": f1(pairs[: len(test)]), "examples": f1(pairs[len(test) :])}


def main() -> None:
    """Print the table."""
    bench = Bench(__doc__, seeds=1)
    print_row("System", "F1", "F1 on its examples")
    for system in filter(bench.wants, SYSTEMS):
        results = bench.repeat(f"peers/{system}", partial(run, bench, system))
        print_row(system, spread(results), spread(results, "examples"))


if __name__ == "__main__":
    main()

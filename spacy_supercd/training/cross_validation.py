"""What a model makes of each annotated text, had it never seen that text."""

from collections.abc import Sequence

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.gold import gold_spans, label_set
from ..corpus.records import char_spans
from ..models.encoder import reuse_features
from ..retrieval.judgement import Judgement
from ..util import progress
from .evaluation import predict
from .fit import find_component, fit

FOLDS = 4


def cross_validate(nlp: Language, docs: Sequence[Doc]) -> list[Judgement]:
    """Train `nlp` afresh for each fold. The folds share out each label's texts evenly."""
    judgements = [Judgement([], {})] * len(docs)
    texts = list(dict.fromkeys(doc.text for doc in sorted(docs, key=lambda doc: label_set([doc]))))
    folds = {text: number % FOLDS for number, text in enumerate(texts)}  # twins stay together
    with reuse_features():
        for fold in progress(range(FOLDS), "Cross-validating"):
            held_out = [number for number, doc in enumerate(docs) if folds[doc.text] == fold]
            if held_out and label_set(rest := [doc for doc in docs if folds[doc.text] != fold]):
                fit(nlp, rest, tune_encoder=False)
                done = _judge(nlp, [docs[number] for number in held_out])
                for number, judgement in zip(held_out, done, strict=True):
                    judgements[number] = judgement
    return judgements


def _judge(nlp: Language, docs: list[Doc]) -> list[Judgement]:
    """These also hold the probability of each annotated span, however low."""
    judgements = list(map(Judgement.of, predict(nlp, docs)))
    ner = find_component(nlp, None)
    for grid in ner.score_spans(docs):
        marks, scores = gold_spans(docs[grid.passage.doc]), judgements[grid.passage.doc].scores
        for span, mark in zip(marks, char_spans(marks), strict=True):
            if (probability := grid.probability(span)) is not None:
                scores[mark] = probability
    return judgements

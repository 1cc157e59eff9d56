"""What a model makes of each annotated text, had it never seen that text."""

from collections.abc import Sequence

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.gold import label_set
from ..models.encoder import reuse_features
from ..retrieval.judgement import Judgement
from ..util import progress
from .evaluation import predict
from .fit import fit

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
                done = predict(nlp, [docs[number] for number in held_out])
                for number, doc in zip(held_out, done, strict=True):
                    judgements[number] = Judgement.of(doc)
    return judgements

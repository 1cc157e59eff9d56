"""The sentences that a recipe draws from its corpora."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.gold import declare_labels, label_set
from ..corpus.readers import align_records, read_docs, read_records
from ..errors import SupercdError
from ..util import progress
from .recipe import CorpusSettings, Recipe

SHARED_RUN = 8  # words


@dataclass(frozen=True)
class Source:
    """A corpus as pre-training sees it."""

    name: str
    settings: CorpusSettings
    docs: list[Doc]
    labels: list[str]  # those of `docs`
    concept_docs: list[Doc]


def draw_sources(recipe: Recipe) -> list[Source]:
    """Read the corpora, drop what overlaps the held-out files, and draw at random."""
    nlp = spacy.blank("xx")
    held_out = {
        run
        for path in recipe.training.holdout
        for doc in read_docs(path, nlp)
        for run in _runs(doc)
    }
    sources = []
    for name, settings in progress(recipe.corpora.items(), "Reading corpora"):
        docs = []
        for path in settings.files:
            found = [doc for doc in _read(path, nlp, settings) if doc.text.strip()]
            if settings.partial:
                declare_labels(found, label_set(found))
            docs += [doc for doc in found if held_out.isdisjoint(_runs(doc))]
        random.Random(recipe.training.seed).shuffle(docs)
        if not label_set(docs):
            raise SupercdError(f"The corpus {name} has no annotated spans.")
        drawn = docs[settings.skip :][: settings.sentences]
        for_concepts = docs[: settings.concept_sentences]
        sources.append(Source(name, settings, drawn, label_set(drawn), for_concepts))
    return sources


def _read(path: Path, nlp: Language, settings: CorpusSettings) -> Iterator[Doc]:
    if settings.concepts != "wordnet":
        return read_docs(path, nlp, annotated=True)
    # "recreation" and "re-creation" are two senses, and no misspelt label.
    return align_records(read_records(path, nlp.vocab), nlp, annotated=True)


def _runs(doc: Doc) -> set[int]:
    words = doc.text.lower().split()
    return {hash(tuple(words[i : i + SHARED_RUN])) for i in range(len(words) - SHARED_RUN + 1)}

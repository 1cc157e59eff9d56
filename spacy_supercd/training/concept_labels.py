"""The concept of each gold mention in the source corpora."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from ..corpus.gold import gold_spans, label_set
from ..taxonomy.concepts import Concept, Taxonomy, lineage
from ..taxonomy.labels import label_concepts
from ..taxonomy.narrowing import narrow
from ..taxonomy.wordnet import read_wordnet
from .hearst import ask_patterns
from .recipe import ConceptSettings
from .sources import Source


@dataclass(frozen=True)
class ConceptLabels:
    """A concept's id, or None, for each gold mention of the sources' `concept_docs`, in order."""

    sources: list[Source]
    inventory: dict[str, Concept]
    concepts: list[str | None]

    @classmethod
    def of_labels(cls, settings: ConceptSettings, sources: list[Source]) -> "ConceptLabels":
        """What the corpora's own labels stand for."""
        joined = any(source.settings.concepts for source in sources)
        senses = read_wordnet(settings.wordnet) if joined else {}
        inventory, concepts = dict(senses), list[str | None]()
        for source in sources:
            known = label_concepts(label_set(source.concept_docs), source.settings.concepts, senses)
            inventory.update({concept.id: concept for concept in known.values()})
            labels = (span.label_ for doc in source.concept_docs for span in gold_spans(doc))
            concepts += [known[label].id if label in known else None for label in labels]
        return cls(sources, inventory, concepts)

    def narrowed(self, settings: ConceptSettings, checkpoint: Path) -> "ConceptLabels":
        """The same, made more specific wherever a label map gave the concept."""
        spans = (
            (source.settings, span.text)
            for source in self.sources
            for doc in source.concept_docs
            for span in gold_spans(doc)
        )
        mentions = list(zip(spans, self.concepts, strict=True))
        names = (words for (corpus, words), concept in mentions if corpus.hearst and concept)
        answers = ask_patterns(settings.language_model, names, self.inventory, checkpoint)
        concepts = [
            narrow(concept, words, answers[words] if corpus.hearst else {}, self.inventory)
            if concept and corpus.concepts not in (None, "wordnet")
            else concept
            for (corpus, words), concept in mentions
        ]
        return replace(self, concepts=concepts)

    def numbered(self, min_mentions: int) -> tuple[Taxonomy, Tensor]:
        """The concepts with enough mentions, and the narrowest of them for each mention, or -1."""
        taxonomy = Taxonomy.covering(filter(None, self.concepts), self.inventory, min_mentions)
        numbers = taxonomy.numbers
        lines = (lineage(each, self.inventory) for each in self.concepts)
        narrowest = [next((numbers[c] for c in line if c in numbers), -1) for line in lines]
        return taxonomy, torch.tensor(narrowest)

"""`superposition_retriever`: finds the sentences that settle where each type ends."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy
from numpy.typing import NDArray
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc, SpanGroup
from spacy.training import Example
from spacy.util import minibatch

from ..corpus.gold import as_docs, label_set
from ..corpus.private import private
from ..corpus.units import Unit
from ..errors import SupercdError
from ..models.starter import Starter
from ..models.threads import share_cores
from ..retrieval.cutting import Source
from ..retrieval.evidence import Evidence
from ..retrieval.indexing import build_pool
from ..retrieval.judgement import Judgement
from ..retrieval.mentions import MentionEncoder, Mentions
from ..retrieval.outline import Outline, outline
from ..retrieval.pool import Pool
from ..retrieval.search import Searcher, probes
from ..retrieval.seen import Seen
from ..retrieval.selection import Pick, select
from ..retrieval.situation import Situation, Strategy
from ..util import progress
from .span_ner import SpanNER

PoolLike = Iterable[str | Doc] | Pool | str | Path

SAMPLED = "Choosing from a random %s of the sentences. `retriever.index` encodes them all."

logger = logging.getLogger("spacy_supercd")


class SuperpositionRetriever(Pipe):
    """Chooses what to annotate next, beside any entity recogniser or none.

    Called on a Doc, it writes the mentions to `doc.spans["concepts"]`, each labelled with its
    narrowest concept. The group's attrs hold each mention's `concepts` and the Doc's `worth`.
    """

    def __init__(
        self,
        nlp: Language,
        name: str,
        *,
        starter: str,
        spans_key: str,
        precision: str,
        strategy: Strategy,
    ) -> None:
        self.nlp = nlp
        self.name = name
        self.starter = starter
        self.key = spans_key
        self.precision = precision
        self.strategy = strategy

    @cached_property
    def encoder(self) -> MentionEncoder:
        """The frozen starter, loaded on first use."""
        return MentionEncoder(Starter.find(self.starter, self.nlp.lang), self.precision)

    def index(
        self,
        texts: Iterable[str | Doc],
        path: str | Path | None = None,
        *,
        unit: Unit = "sentence",
        sample: bool = False,
        ray: str | None = None,
    ) -> Pool:
        """Encode a pool once, for many calls of `select`.

        Args:
            texts: All of the pool's texts.
            path: A folder to keep it in. Sentences that are there already are not encoded again.
            unit: What a pick is: "sentence", "paragraph" or "document".
            sample: Whether a random 20,000 will do, if more than that many are new.
            ray: The address of a Ray cluster to encode on.
        """
        folder, sources = Path(path) if path else None, [Source(texts)]
        return build_pool(
            sources, self.nlp, self.encoder, folder, unit=unit, sample=sample, ray=ray
        )

    def open(self, pool: PoolLike) -> Pool:
        """A pool from texts, from Docs, or from the folder that `index` wrote."""
        if isinstance(pool, str | Path):
            return Pool.open(Path(pool), self.nlp, self.encoder)
        if isinstance(pool, Pool):
            return pool
        if (made := self.index(pool, sample=True)).share < 1:
            logger.warning(SAMPLED, f"{made.indexed:,}")
        return made

    def select(
        self,
        examples: Iterable[Doc | Example],
        pool: PoolLike,
        budget: int = 30,
        *,
        exclude: Iterable[str | Doc] = (),
        label: str | None = None,
    ) -> list[Pick]:
        """Choose the sentences to annotate next. No annotation of the pool is read.

        Args:
            examples: The annotated texts so far. None of them is picked.
            pool: Texts, Docs, what `index` returned, or the folder that it wrote.
            budget: How many sentences. There are fewer only if the pool runs out.
            exclude: More texts never to pick, such as a test set.
            label: The one label to ask about; by default, all.
        """
        docs = as_docs(examples)
        if budget < 0:
            raise SupercdError(f"budget must not be negative, but is {budget}")
        if not (labels := label_set(docs)):
            raise SupercdError("select needs examples with at least one labelled span.")
        if label not in (None, *labels):
            raise SupercdError(f"No example has the label {label!r}. They have {labels}.")
        seen = Seen.of([*docs, *exclude], private(self.nlp))
        situation = Situation(self.open(pool), docs, label, budget, seen, self.encoder, self.judge)
        return select(situation, self.strategy)

    def concepts(
        self, examples: Iterable[Doc | Example], pool: PoolLike = ()
    ) -> dict[str, Outline]:
        """Each label's common concepts, what its examples settle, and what the pool leaves open."""
        if not (evidence := Evidence.gather(self.encoder, as_docs(examples))).labels:
            return {}
        queries = probes(self.encoder, map(evidence.examples, evidence.labels))
        searcher = Searcher(self.encoder, self.open(pool).excerpt(queries=queries).mentions)
        return {label: outline(label, evidence, searcher) for label in evidence.labels}

    def likeness(self, docs: Sequence[Doc], label: str) -> NDArray:
        """How like a label's examples each Doc's mentions get, up to 1; 2 if it has the label."""
        evidence, best = Evidence.gather(self.encoder, docs), numpy.zeros(len(docs))
        if label in evidence.labels:
            mentions = evidence.mentions
            alike = evidence.likeness(label, evidence.directions(mentions))[0]
            alike *= evidence.of_kind(label, mentions) > 0.25
            numpy.maximum.at(
                best, mentions.texts, numpy.where(evidence.labels[label].marked, 2, alike)
            )
        return best

    def judge(self, texts: Sequence[str]) -> list[Judgement]:
        """Run the rest of the pipeline, less any of our recognisers that is yet to be trained."""
        idle = [
            name
            for name, pipe in self.nlp.pipeline
            if isinstance(pipe, SuperpositionRetriever)
            or (isinstance(pipe, SpanNER) and not pipe.is_initialized)
        ]
        docs = private(self.nlp).pipe(texts, disable=idle, batch_size=128)
        return [Judgement.of(doc) for doc in progress(docs, "Scoring", total=len(texts))]

    def __call__(self, doc: Doc) -> Doc:
        """Record the mentions' concepts, and how much the Doc is worth annotating."""
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """Do the same for a stream of Docs."""
        share_cores()
        for docs in minibatch(stream, batch_size):
            for doc, own in zip(docs, self.encoder.encode(docs).split(len(docs)), strict=True):
                self._annotate(doc, own)
            yield from docs

    def _annotate(self, doc: Doc, mentions: Mentions) -> None:
        names, spans, concepts = self.encoder.taxonomy.names, [], []
        for (start, end), own in zip(
            mentions.offsets.tolist(), self.encoder.likely(mentions), strict=True
        ):
            concepts.append([names[number] for number in own])
            if span := doc.char_span(start, end, next(iter(concepts[-1]), "entity")):
                spans.append(span)
        attrs = {"concepts": concepts, "worth": Judgement.of(doc).total_doubt()}
        doc.spans[self.key] = SpanGroup(doc, name=self.key, spans=spans, attrs=attrs)

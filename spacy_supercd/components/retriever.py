"""`superposition_retriever`: finds the sentences that settle where each type ends."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc, Span, SpanGroup
from spacy.training import Example
from spacy.util import minibatch

from ..corpus.gold import as_docs, label_set
from ..corpus.records import CharSpan, char_spans, overlap_keys
from ..corpus.sentences import sentence_spans
from ..errors import SupercdError
from ..models.layout import batch_docs
from ..models.starter import Starter
from ..retrieval.judgement import Judgement
from ..retrieval.mentions import MentionEncoder, Mentions
from ..retrieval.pool import Pool
from ..retrieval.selection import Pick, select
from ..util import progress
from .decoding import Candidate
from .span_ner import SpanNER

UNSCORED = 0.8  # the probability assumed for an entity from a component that gives none


class SuperpositionRetriever(Pipe):
    """Chooses what to annotate next, beside any entity recogniser or none.

    Called on a Doc, it writes the mentions to `doc.spans["concepts"]`, each labelled with its
    narrowest concept. The group's attrs hold each mention's `concepts` and the Doc's `worth`.
    """

    def __init__(self, nlp: Language, name: str, *, starter: str, spans_key: str) -> None:
        self.nlp = nlp
        self.name = name
        self.starter = starter
        self.key = spans_key

    @cached_property
    def encoder(self) -> MentionEncoder:
        """The frozen starter, loaded on first use."""
        return MentionEncoder(Starter.find(self.starter, self.nlp.lang))

    def index(self, texts: Iterable[str | Doc], path: str | Path | None = None) -> Pool:
        """Encode a pool once, for many calls of `select`. With `path`, keep it in that folder."""
        return Pool.build(texts, self.nlp, self.encoder, Path(path) if path else None)

    def select(
        self,
        examples: Iterable[Doc | Example],
        pool: Iterable[str | Doc] | Pool | str | Path,
        budget: int = 30,
        *,
        exclude: Iterable[str | Doc] = (),
    ) -> list[Pick]:
        """Choose the sentences to annotate next. No annotation of the pool is read.

        Args:
            examples: The annotated texts so far. None of them is picked.
            pool: Texts, Docs, what `index` returned, or the folder that it wrote.
            budget: How many sentences. There are fewer only if the pool runs out.
            exclude: More texts never to pick, such as a test set.
        """
        docs = as_docs(examples)
        if budget < 0:
            raise SupercdError(f"budget must not be negative, but is {budget}")
        if not label_set(docs):
            raise SupercdError("select needs examples with at least one labelled span.")
        if isinstance(pool, str | Path):
            pool = Pool.open(Path(pool), self.nlp, self.encoder)
        elif not isinstance(pool, Pool):
            pool = self.index(pool)
        seen = {key for text in (*docs, *exclude) for key in self._keys(text)}
        return select(self.encoder, docs, pool, self._judge, budget=budget, seen=seen)

    def __call__(self, doc: Doc) -> Doc:
        """Record the mentions' concepts, and how much the Doc is worth annotating."""
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """Do the same for a stream of Docs."""
        for docs in minibatch(stream, batch_size):
            for batch in batch_docs(docs):
                mentions = self.encoder.encode([docs[i] for i in batch])
                for number, i in enumerate(batch):
                    self._annotate(docs[i], mentions[mentions.texts == number])
            yield from docs

    def _annotate(self, doc: Doc, mentions: Mentions) -> None:
        taxonomy = self.encoder.taxonomy
        spans, concepts = [], []
        likely = self.encoder.concepts(mentions) > 0.5
        for (start, end), has in zip(mentions.offsets.tolist(), likely, strict=True):
            numbers = sorted(numpy.flatnonzero(has), key=lambda number: -taxonomy.depths[number])
            concepts.append([taxonomy.names[number] for number in numbers])
            if span := doc.char_span(start, end, next(iter(concepts[-1]), "entity")):
                spans.append(span)
        attrs = {"concepts": concepts, "worth": self._read(doc).total_doubt()}
        doc.spans[self.key] = SpanGroup(doc, name=self.key, spans=spans, attrs=attrs)

    def _judge(self, texts: Sequence[str]) -> list[Judgement]:
        """Run the rest of the pipeline, less any of our recognisers that is yet to be trained."""
        idle = [
            name
            for name, pipe in self.nlp.pipeline
            if isinstance(pipe, SuperpositionRetriever)
            or (isinstance(pipe, SpanNER) and not pipe.is_initialized)
        ]
        docs = self.nlp.pipe(texts, disable=idle, batch_size=128)
        return [self._read(doc) for doc in progress(docs, "Scoring", total=len(texts))]

    def _read(self, doc: Doc) -> Judgement:
        """Gather what earlier components wrote on a Doc."""
        entities = char_spans(doc.ents)
        scores: dict[CharSpan, float] = dict.fromkeys(entities, UNSCORED)
        for group in doc.spans.values():
            scores.update(zip(char_spans(group), group.attrs.get("scores", []), strict=False))
            doubts = [Candidate(*each) for each in group.attrs.get("doubts", [])]
            near_misses = char_spans(Span(doc, each.start, each.end, each.label) for each in doubts)
            scores.update(zip(near_misses, (each.score for each in doubts), strict=True))
        return Judgement(entities, scores)

    def _keys(self, text: str | Doc) -> Iterator[str]:
        """The keys of a text, and of the pieces that a pool would cut it into."""
        content = text if isinstance(text, str) else text.text
        for piece in (content, *(span.text for span in sentence_spans(self.nlp.make_doc(content)))):
            yield from overlap_keys(piece)

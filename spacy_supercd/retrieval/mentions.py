"""Find and encode the mentions of texts, with a starter that no training ever changes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy
import torch
from numpy.typing import NDArray
from spacy.tokens import Doc, Span

from ..models.concept_model import MENTION_WIDTH
from ..models.layout import Layout
from ..models.span_model import WIDTHS
from ..models.starter import Starter
from ..models.transformer import Transformer

# Low, and for any of the starter's detectors: a user's type may be no name at all.
MIN_PROBABILITY = 0.25


@dataclass(frozen=True)
class Mentions:
    """A table with a row for each mention."""

    texts: NDArray  # [n]: the number of the text that it is in
    offsets: NDArray  # [n, 2]: its characters there
    detectors: NDArray  # [n, detectors]: how likely it is a name, a term and so on
    vectors: NDArray  # [n, MENTION_WIDTH]

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: NDArray) -> "Mentions":
        return Mentions(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def join(cls, tables: Sequence["Mentions"]) -> "Mentions":
        """Put tables end to end."""
        columns = ([getattr(table, column.name) for table in tables] for column in fields(cls))
        return cls(*map(numpy.concatenate, columns))

    def tensor(self) -> torch.Tensor:
        """The vectors, as the concept model takes them."""
        return torch.as_tensor(self.vectors).float()


class MentionEncoder:
    """A starter's encoder, detectors and concept model, ready to run."""

    def __init__(self, starter: Starter) -> None:
        self.fingerprint = starter.fingerprint
        self.taxonomy = starter.taxonomy
        self.concept_model = starter.concept_model()
        self._starter = starter
        self._span_model = starter.span_model()

    @cached_property
    def _transformer(self) -> Transformer:
        """Loaded late, as a pool that is up to date needs none."""
        return self._starter.transformer().for_inference()

    @torch.no_grad()
    def encode(self, docs: Sequence[Doc], given: Sequence[Span] = ()) -> Mentions:
        """Encode the `given` spans of the Docs, and after them the mentions that are detected."""
        layout = Layout(docs)
        if not len(layout):
            return self.no_mentions()
        words = self._transformer.encode(layout.sentences)
        logits = self._span_model(words, layout.lengths, WIDTHS)
        detectors = logits.sigmoid() * layout.candidates(WIDTHS)[..., None]
        found = detectors.amax(-1) >= MIN_PROBABILITY  # [words, WIDTHS]
        spans = list(given)
        for number, doc in enumerate(docs):
            places = found[layout.rows(number)].nonzero().tolist()
            spans += [Span(doc, *layout.offsets(number, *place)) for place in places]
        rows, columns = layout.places(spans).T
        vectors = self.concept_model(layout.span_means(words, spans))
        return Mentions(
            texts=numpy.array([layout.numbers[span.doc] for span in spans], dtype=int),
            offsets=numpy.array([(s.start_char, s.end_char) for s in spans], int).reshape(-1, 2),
            detectors=detectors[rows, columns.clamp(0, WIDTHS - 1)].numpy(),
            vectors=vectors.half().numpy(),
        )

    def no_mentions(self) -> Mentions:
        """An empty table."""
        return Mentions(
            texts=numpy.zeros(0, int),
            offsets=numpy.zeros((0, 2), int),
            detectors=numpy.zeros((0, self._span_model.detectors.out_features), "float32"),
            vectors=numpy.zeros((0, MENTION_WIDTH), "float16"),
        )

    def concepts(self, mentions: Mentions, only: list[int] | None = None) -> NDArray:
        """The probability of each concept, or of some. Shape [mentions, concepts]."""
        return self.concept_model.concepts(mentions.tensor(), only).numpy()

    def likely(self, mentions: Mentions) -> list[list[int]]:
        """Each mention's concepts, the narrowest first."""
        found = (numpy.flatnonzero(has).tolist() for has in self.concepts(mentions) > 0.5)
        return [sorted(each, key=lambda number: -self.taxonomy.depths[number]) for each in found]

    def narrowest(self, mentions: Mentions) -> list[int | None]:
        """The first of them, if it has any."""
        return [next(iter(each), None) for each in self.likely(mentions)]

    def keys(self, mentions: Mentions) -> NDArray:
        """The unit vectors that mentions are searched by. Shape [mentions, KEY_WIDTH]."""
        return self.concept_model.keys(mentions.tensor()).numpy()

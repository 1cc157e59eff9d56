"""Find and encode the mentions of texts, with a starter that no training ever changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy
import torch
from numpy.typing import NDArray
from spacy.tokens import Doc, Span
from thinc.api import get_torch_default_device, xp2torch

from ..models.concept_model import MENTION_WIDTH
from ..models.encoder import allows_bfloat16, build_encoder, load_transformer, set_precision
from ..models.layout import Layout
from ..models.passages import BATCH, batch_passages
from ..models.span_model import WIDTHS
from ..models.starter import Starter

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

    def __getitem__(self, rows: NDArray | slice) -> "Mentions":
        return Mentions(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def join(cls, tables: Sequence["Mentions"]) -> "Mentions":
        """Put tables end to end."""
        columns = ([getattr(table, column.name) for table in tables] for column in fields(cls))
        return cls(*map(numpy.concatenate, columns))

    def split(self, texts: int) -> list["Mentions"]:
        """The mentions of each text, from a table in order of text."""
        bounds = self.texts.searchsorted(range(texts + 1))
        return [self[slice(start, end)] for start, end in pairwise(bounds)]

    def batches(self) -> Iterator["Mentions"]:
        """Its rows, some thousands at a time. An empty table is one batch."""
        return (self[start : start + BATCH] for start in range(0, len(self) or 1, BATCH))

    def tensor(self) -> torch.Tensor:
        """The vectors, as the concept model takes them."""
        return torch.as_tensor(self.vectors).float()


class MentionEncoder:
    """A starter's encoder, detectors and concept model, ready to run."""

    def __init__(self, starter: Starter, precision: str = "auto") -> None:
        self.fingerprint = starter.fingerprint
        self.taxonomy = starter.taxonomy
        self.concept_model = starter.concept_model()
        self._starter = starter
        self._span_model = starter.span_model().to(get_torch_default_device())
        self._row = numpy.dtype(
            [
                ("offsets", "<i4", (2,)),
                ("detectors", "<f4", (len(starter.manifest.detectors),)),
                ("vectors", "<f2", (MENTION_WIDTH,)),
            ]
        )
        self._words = build_encoder(name="")
        set_precision(self._words, precision)

    def load(self) -> "MentionEncoder":
        """Load the encoder's weights. That comes late, as a pool that is up to date needs none."""
        load_transformer(self._words, self._starter.encoder_fingerprint, self._starter.transformer)
        return self

    def encode(self, docs: Sequence[Doc], given: Sequence[Sequence[Span]] = ()) -> Mentions:
        """Encode the spans `given` for each Doc, and after them all the detected mentions."""
        tables, places = [self.unpack([])], list[tuple[int, ...]]()
        for passages, layout in batch_passages(docs):
            words, detectors = self._detect(layout)
            found = detectors.amax(-1) >= MIN_PROBABILITY  # [words, WIDTHS]
            spans, offsets = [], []
            for number, passage in enumerate(passages):
                shift, text = passage.read.start, layout.docs[number]
                own = given[passage.doc] if given else []
                marked = [(span.start - shift, span.end - shift) for span in own]
                cells = found[layout.rows(number)].nonzero().tolist()
                detected = [layout.offsets(number, *cell) for cell in cells]
                for rank, (start, end) in enumerate(marked + detected):
                    if start + shift in passage.own:
                        spans.append(text[start:end])
                        whole = docs[passage.doc][start + shift : end + shift]
                        offsets.append((whole.start_char, whole.end_char))
                        is_found = rank >= len(marked)
                        places.append((is_found, passage.doc, is_found * whole.start, rank))
            rows, columns = layout.places(spans).T
            table = Mentions(
                texts=numpy.array([doc for _, doc, *_ in places[len(places) - len(spans) :]], int),
                offsets=numpy.array(offsets, int).reshape(-1, 2),
                detectors=detectors[rows, columns.clamp(0, WIDTHS - 1)].numpy(),
                vectors=self.concept_model(layout.span_means(words, spans)).half().numpy(),
            )
            tables.append(table)
        order = sorted(range(len(places)), key=places.__getitem__)
        return Mentions.join(tables)[numpy.array(order, int)]

    @torch.no_grad()
    def _detect(self, layout: Layout) -> tuple[torch.Tensor, torch.Tensor]:
        """Word vectors, [words, width], and spans' probabilities, [words, WIDTHS, detectors]."""
        words = xp2torch(layout.gather(self.load()._words.predict(list(layout.docs))))
        device, mixed = self._span_model.widths.device, allows_bfloat16(self._words)
        logits = self._span_model(words.to(device), layout.lengths, WIDTHS, mixed).cpu()
        return words.cpu(), logits.sigmoid() * layout.candidates(WIDTHS)[..., None]

    def pack(self, mentions: Mentions, texts: int) -> list[bytes]:
        """The mentions of each of so many texts, to store. The table must be in order of text."""
        columns = [mentions.offsets, mentions.detectors, mentions.vectors]
        rows = numpy.rec.fromarrays(columns, self._row)
        return [
            own.tobytes() for own in numpy.split(rows, mentions.texts.searchsorted(range(1, texts)))
        ]

    def unpack(self, packed: Sequence[bytes]) -> Mentions:
        """The reverse."""
        rows = numpy.frombuffer(bytearray().join(packed), self._row)
        counts = numpy.array([len(each) // self._row.itemsize for each in packed], int)
        texts = numpy.arange(len(packed)).repeat(counts)
        return Mentions(texts, *(rows[name] for name in ("offsets", "detectors", "vectors")))

    def concepts(self, mentions: Mentions, only: list[int] | None = None) -> NDArray:
        """The probability of each concept, or of some. Shape [mentions, concepts]."""
        return self.concept_model.concepts(mentions.tensor(), only).numpy()

    def likely(self, mentions: Mentions) -> list[list[int]]:
        """Each mention's concepts, the narrowest first."""
        rows = (row for batch in mentions.batches() for row in self.concepts(batch) > 0.5)
        found = (numpy.flatnonzero(has).tolist() for has in rows)
        return [sorted(each, key=lambda number: -self.taxonomy.depths[number]) for each in found]

    def narrowest(self, mentions: Mentions) -> list[int | None]:
        """The first of them, if it has any."""
        return [next(iter(each), None) for each in self.likely(mentions)]

    def keys(self, mentions: Mentions) -> NDArray:
        """The unit vectors that mentions are searched by. Shape [mentions, KEY_WIDTH]."""
        return torch.cat(
            [self.concept_model.keys(each.tensor()) for each in mentions.batches()]
        ).numpy()

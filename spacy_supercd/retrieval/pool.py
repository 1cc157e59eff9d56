"""Raw text cut into sentences, deduplicated and encoded once."""

import json
import random
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

import numpy
from numpy.typing import NDArray
from spacy.language import Language

from ..corpus.records import Place, text_key
from ..errors import SupercdError
from ..util import digest
from .excerpt import Excerpt, Sentence
from .index import search_compressed
from .mentions import MentionEncoder
from .store import FILE, Store, as_number

SMALL = 20_000  # sentences; so many are indexed in minutes, and are searched exactly in memory
SAMPLE = 5000  # of a larger pool's, for each selection
DEPTH = 128  # hits of each query in a larger pool

ENCODED = "sentences JOIN encodings USING (id)"
LISTED = "(SELECT value FROM json_each(?))"


class Pool:
    """The sentences to choose from and their mentions. It holds no annotation."""

    def __init__(self, store: Store, encoder: MentionEncoder) -> None:
        self.store = store
        self.encoder = encoder

    @classmethod
    def open(cls, folder: Path, nlp: Language, encoder: MentionEncoder) -> "Pool":
        """Read what indexing left in a folder."""
        if not (folder / FILE).exists():
            raise SupercdError(
                f"{folder}: not an indexed pool. Index your texts, or pass a list of them."
            )
        if not (store := Store(folder)).is_made_with(fingerprint(nlp, encoder)):
            raise SupercdError(f"{folder}: made with another starter or tokenizer. Index again.")
        return cls(store, encoder)

    def __len__(self) -> int:
        return self.store.value("SELECT count(*) FROM sentences")

    @property
    def indexed(self) -> int:
        """How many of its sentences are encoded, and so can be picked."""
        return self.store.value(f"SELECT count(*) FROM {ENCODED}")

    @property
    def share(self) -> float:
        """About how much of the raw text can be picked: 1, unless it was sampled."""
        query = (
            "SELECT 1 - total(skipped) / max(total(texts), 1) FROM sources WHERE first IS NOT NULL"
        )
        return self.store.value(query) * (self.indexed / size if (size := len(self)) else 1)

    @cached_property
    def is_small(self) -> bool:
        """Whether an excerpt holds all that is indexed."""
        return self.store.value(f"SELECT 1 FROM {ENCODED} LIMIT 1 OFFSET ?", SMALL) is None

    def excerpt(self, seed: int = 0, queries: NDArray | None = None) -> Excerpt:
        """Read a small pool whole. Of a large one, read a sample and each query's hits."""
        with self.store.transaction():
            drawn = set(self._draw(seed, SMALL if self.is_small else SAMPLE))
            found = [] if queries is None or self.is_small else self.search(queries)
            sentences = self.sentences(drawn.union(found))
            query = f"SELECT id, mentions FROM encodings WHERE id IN {LISTED}"
            packed = dict(self.store.rows(query, json.dumps([*sentences])))
        mentions = self.encoder.unpack([packed[each] for each in sentences])
        sample = [number for number, each in enumerate(sentences) if each in drawn]
        return Excerpt([*sentences.values()], mentions, sample)

    def texts(self) -> Iterator[tuple[int, str]]:
        """The id and the text of every sentence, encoded or not, in random order."""
        return self.store.rows(
            "SELECT sentences.id, text FROM sentences JOIN units ON units.rowid = unit"
        )

    def typical_texts(self) -> Iterator[str]:
        """The same texts, less some of the files that were sampled more densely than others."""
        query = """SELECT text FROM sentences CROSS JOIN units ON units.rowid = unit
                   CROSS JOIN sources USING (source)
                   WHERE key % 1000000 * chance < 1000000 * ? ORDER BY sentences.id"""
        least = self.store.value("SELECT min(chance) FROM sources WHERE first IS NOT NULL")
        return (text for (text,) in self.store.rows(query, least))

    def sentences(self, ids: Collection[int]) -> dict[int, Sentence]:
        """Some sentences by id, in the order of the pool."""
        query = f"""SELECT sentences.id, text, position >> 32, start
                    FROM sentences JOIN units ON units.rowid = unit
                    WHERE sentences.id IN {LISTED} ORDER BY position"""
        rows = self.store.rows(query, json.dumps([*ids]))
        return {number: Sentence(*fields) for number, *fields in rows}

    def places(self, text: str) -> list[Place]:
        """Everywhere that a sentence occurs, in any spacing or letter case."""
        query = """SELECT places, text FROM units JOIN sources USING (source)
                   WHERE key = ? AND first IS NOT NULL ORDER BY first + number, start"""
        return [
            Place(name, start, exact and twin == text)
            for places, twin in self.store.rows(query, as_number(text_key(text)))
            for name, start, exact in json.loads(places)
        ]

    def _draw(self, seed: int, size: int) -> list[int]:
        """Neighbours by id, from a random place on."""
        last = self.store.value(f"SELECT id FROM {ENCODED} ORDER BY id DESC LIMIT 1") or 0
        place, query = random.Random(seed).randint(0, last), f"SELECT id FROM {ENCODED} WHERE id"
        ids = self.store.column(f"{query} >= ? ORDER BY id LIMIT ?", place, size)
        return ids + self.store.column(f"{query} < ? ORDER BY id LIMIT ?", place, size - len(ids))

    def search(self, queries: NDArray) -> list[int]:
        """The ids of a large pool's sentences with the best hits. One shard at a time is read."""
        best = numpy.zeros((len(queries), 0), "float32")  # [queries, at most DEPTH]
        owners = numpy.zeros(best.shape, int)
        for shard, own in self.store.rows("SELECT shard, owners FROM shards"):
            compressed = self.store.blob("shards", "compressed", shard)
            scores, rows = search_compressed(compressed, queries, DEPTH)
            best = numpy.hstack([best, scores])
            owners = numpy.hstack([owners, numpy.frombuffer(own, "<i4")[rows]])
            order = (-best).argsort(kind="stable")[:, :DEPTH]
            best, owners = (numpy.take_along_axis(each, order, 1) for each in (best, owners))
        query = f"SELECT id FROM encodings WHERE encoding IN {LISTED}"
        return self.store.column(query, json.dumps(numpy.unique(owners).tolist()))


def fingerprint(nlp: Language, encoder: MentionEncoder) -> str:
    """A hash of what decides a text's sentences and their encodings."""
    rules = nlp.tokenizer.to_bytes(exclude=["vocab"])  # type: ignore[union-attr]
    return digest(
        f"{encoder.fingerprint} {nlp.lang} {nlp.config['nlp']['tokenizer']} {digest(rules)}"
    )

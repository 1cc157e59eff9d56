"""The first stage of indexing: list the sentences of the files that are new or changed."""

import json
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import accumulate
from typing import NamedTuple, get_args
from uuid import uuid4

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.alignment import make_doc
from ..corpus.private import disposable
from ..corpus.records import Place, Record, text_key
from ..corpus.units import Unit, cut_units
from ..errors import SupercdError
from ..util import digest, progress
from .store import Store, as_number

VOCAB_TOKENS = 500_000  # a vocab keeps every word that it sees, so it is replaced after so many
SAMPLE_CHARACTERS = 8_000_000  # so many are cut in under a minute

Text = str | Doc | Record


class Source(NamedTuple):
    """Some texts, such as a file's. They are read only if the pool has none with this stamp."""

    texts: Iterable[Text]
    stamp: str | None = None


def cut_sources(
    store: Store, sources: Iterable[Source], nlp: Language, unit: Unit, *, sample: bool
) -> None:
    """Make the pool's sentences those of these sources. Until the end, the earlier ones stay.

    With `sample`, a great deal of new text is read, but only some of it is cut.
    """
    if unit not in get_args(Unit):
        raise SupercdError(f"unit must be one of {get_args(Unit)}, not {unit!r}")
    stamped = {f"{source.stamp or uuid4()} {unit}": source.texts for source in sources}
    query = "SELECT stamp, source FROM sources WHERE ? OR chance = 1 ORDER BY chance"
    numbers, cutter = dict(store.rows(query, sample)), _Cutter(nlp, unit)
    new = [stamp for stamp in stamped if stamp not in numbers]
    texts = [stamped[stamp] for stamp in new]
    chosen, chance = _sample(texts) if sample else (texts, 1.0)
    for stamp, own in zip(progress(new, "Cutting files"), chosen, strict=True):
        numbers[stamp] = _add(store, stamp, own, chance, cutter)
    sizes = dict(store.rows("SELECT source, texts FROM sources"))
    in_use = [numbers[stamp] for stamp in stamped]
    firsts = dict(zip(in_use, accumulate(map(sizes.__getitem__, in_use), initial=0), strict=False))
    if firsts != dict(store.rows("SELECT source, first FROM sources")):
        _put_in_use(store, firsts)


def _sample(sources: list[Iterable[Text]]) -> tuple[list[Iterable[Text | None]], float]:
    """Each source's texts, with None for those left out, and the chance that one stayed."""
    heap, sizes, characters = list[tuple](), [0] * len(sources), 0
    numbered = ((n, text) for n, texts in enumerate(sources) for text in texts)
    for n, text in progress(numbered, "Reading texts"):
        content = text if isinstance(text, str) else text.text
        lot = as_number(digest(f"{sizes[n]} {content}"))  # or copies of one text could fill it
        heappush(heap, (-lot, n, sizes[n], len(content), text))
        sizes[n], characters = sizes[n] + 1, characters + len(content)
        while characters > SAMPLE_CHARACTERS and len(heap) > 1:
            characters -= heappop(heap)[3]
    kept: list[dict[int, Text]] = [{} for _ in sources]
    for _, n, number, _, text in heap:
        kept[n][number] = text
    texts = (map(own.get, range(size)) for own, size in zip(kept, sizes, strict=True))
    return list(texts), len(heap) / sum(sizes) if heap else 1.0


class _Cutter:
    def __init__(self, nlp: Language, unit: Unit) -> None:
        self.original, self.unit = nlp, unit
        self.nlp, self.tokens = nlp, VOCAB_TOKENS

    def rows(self, text: Text) -> Iterator[tuple]:
        """Each unit's start, key, id, text and places."""
        doc = text if isinstance(text, Doc) else self._tokenise(text)
        places = [Place(**place) for place in doc.user_data.get("places", [])]
        for span in cut_units(doc, self.unit):
            stripped = (spelt := span.text).strip()  # a given token may start or end with a space
            start = span.start_char + spelt.index(stripped)
            own = json.dumps([(place.id, place.start + start, place.exact) for place in places])
            yield start, as_number(text_key(stripped)), as_number(digest(stripped)), stripped, own

    def _tokenise(self, text: str | Record) -> Doc:
        if self.tokens >= VOCAB_TOKENS:
            self.nlp, self.tokens = disposable(self.original), 0
        doc = make_doc(text, self.nlp) if isinstance(text, Record) else self.nlp.make_doc(text)
        self.tokens += len(doc)
        return doc


def _add(
    store: Store, stamp: str, texts: Iterable[Text | None], chance: float, cutter: _Cutter
) -> int:
    """Returns the new source's number."""
    with store.transaction() as connection:
        source = connection.execute("INSERT INTO sources (stamp) VALUES (?)", [stamp]).lastrowid
        count = skipped = 0
        for text in progress(texts, "Cutting texts"):
            if text is not None:
                rows = ((source, count, *row) for row in cutter.rows(text))
                connection.executemany("INSERT INTO units VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            count, skipped = count + 1, skipped + (text is None)
        update = "UPDATE sources SET texts = ?, skipped = ?, chance = ? WHERE source = ?"
        connection.execute(update, [count, skipped, chance, source])
    return source or 0


def _put_in_use(store: Store, firsts: dict[int, int]) -> None:
    """Encodings outlive their text, so that a file which was only moved away costs no hours."""
    pairs = [(first, source) for source, first in firsts.items()]
    with store.transaction() as connection:
        connection.execute("UPDATE sources SET first = NULL")
        connection.executemany("UPDATE sources SET first = ? WHERE source = ?", pairs)
        connection.execute("DELETE FROM sources WHERE first IS NULL")
        connection.execute("DELETE FROM units WHERE source NOT IN (SELECT source FROM sources)")
        connection.execute("DELETE FROM sentences")
        # Beside `min`, SQLite gives the other columns of the row that has the least.
        connection.execute(
            """INSERT INTO sentences SELECT id, units.rowid, min((first + number) << 32 | start)
               FROM units JOIN sources USING (source) GROUP BY +key ORDER BY id"""
        )
    store.empty_log()

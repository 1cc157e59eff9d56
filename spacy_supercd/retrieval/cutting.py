"""The first stage of indexing: list the sentences of the files that are new or changed."""

import json
from collections.abc import Iterable, Iterator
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
from .store import Store

VOCAB_TOKENS = 500_000  # a vocab keeps every word that it sees, so it is replaced after so many


class Source(NamedTuple):
    """Some texts, such as a file's. They are read only if the pool has none with this stamp."""

    texts: Iterable[str | Doc | Record]
    stamp: str | None = None


def cut_sources(store: Store, sources: Iterable[Source], nlp: Language, unit: Unit) -> None:
    """Make the pool's sentences those of these sources. Until the end, the earlier ones stay."""
    if unit not in get_args(Unit):
        raise SupercdError(f"unit must be one of {get_args(Unit)}, not {unit!r}")
    cutter, firsts, position = _Cutter(nlp, unit), dict[int, int](), 0
    for source in progress(sources, "Reading files"):
        stamp = f"{source.stamp or uuid4()} {unit}"
        known = list(store.rows("SELECT source, texts FROM sources WHERE stamp = ?", stamp))
        number, texts = known[0] if known else _add(store, stamp, source, cutter)
        firsts.setdefault(number, position)
        position += texts
    if firsts != dict(store.rows("SELECT source, first FROM sources")):
        _put_in_use(store, firsts)


class _Cutter:
    def __init__(self, nlp: Language, unit: Unit) -> None:
        self.original, self.unit = nlp, unit
        self.nlp, self.tokens = nlp, VOCAB_TOKENS

    def rows(self, text: str | Doc | Record) -> Iterator[tuple]:
        """Each unit's start, key, id, text and places."""
        doc = text if isinstance(text, Doc) else self._tokenise(text)
        places = [Place(**place) for place in doc.user_data.get("places", [])]
        for span in cut_units(doc, self.unit):
            stripped = (spelt := span.text).strip()  # a given token may start or end with a space
            start = span.start_char + spelt.index(stripped)
            own = json.dumps([(place.id, place.start + start, place.exact) for place in places])
            yield start, _number(text_key(stripped)), _number(digest(stripped)), stripped, own

    def _tokenise(self, text: str | Record) -> Doc:
        if self.tokens >= VOCAB_TOKENS:
            self.nlp, self.tokens = disposable(self.original), 0
        doc = make_doc(text, self.nlp) if isinstance(text, Record) else self.nlp.make_doc(text)
        self.tokens += len(doc)
        return doc


def _add(store: Store, stamp: str, source: Source, cutter: _Cutter) -> tuple[int, int]:
    """The new source's number, and how many texts it has."""
    with store.transaction() as connection:
        added, texts = connection.execute("INSERT INTO sources (stamp) VALUES (?)", [stamp]), 0
        number = added.lastrowid or 0
        for texts, text in enumerate(progress(source.texts, "Reading texts"), 1):
            rows = ((number, texts - 1, *row) for row in cutter.rows(text))
            connection.executemany("INSERT INTO units VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        connection.execute("UPDATE sources SET texts = ? WHERE source = ?", [texts, number])
    return number, texts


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
    list(store.rows("PRAGMA wal_checkpoint(TRUNCATE)"))  # the log would keep removed text


def _number(hexadecimal: str) -> int:
    return int(hexadecimal[:15], 16)

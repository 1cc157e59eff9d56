"""The SQLite file that holds a pool. It is a cache, so one of another format is made again."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import SupercdError

FILE = "pool.sqlite"
FORMAT = 1

SETTINGS = """
PRAGMA page_size = 8192;
PRAGMA journal_mode = WAL;  -- rounds can be picked while indexing goes on
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -64000;
PRAGMA secure_delete = ON;  -- the text of a removed file goes
"""

# An `id` is a hash of a sentence's text, so its order is a random one. A `key` ignores letter case.
TABLES = {
    "made_with": "fingerprint TEXT",
    # Of a sampled file's texts, some are `skipped`. Each had this `chance` to be cut.
    # `first` is the position in the pool of a file's first text, or NULL until it is in use.
    "sources": "source INTEGER PRIMARY KEY, stamp TEXT, texts, skipped, chance, first INTEGER",
    "units": "source, number, start, key INTEGER, id INTEGER, text TEXT, places TEXT",
    "sentences": "id INTEGER PRIMARY KEY, unit INTEGER, position INTEGER",  # the distinct units
    "encodings": "encoding INTEGER PRIMARY KEY, id INTEGER UNIQUE, mentions BLOB",
    # `owners` has the encoding of each row of a compressed index.
    "shards": "shard INTEGER PRIMARY KEY, members TEXT, owners BLOB, compressed BLOB",
}


def as_number(hexadecimal: str) -> int:
    """As much of a hash as fits an integer of SQLite's."""
    return int(hexadecimal[:15], 16)


class Store:
    """A connection whose errors name the file. With no folder, it is all in memory."""

    def __init__(self, folder: Path | None) -> None:
        self.path = folder / FILE if folder else ":memory:"
        with self._errors():
            self._connection = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
            self._connection.executescript(SETTINGS)

    def is_made_with(self, fingerprint: str) -> bool:
        """Whether it has this format, and this starter's and tokenizer's encodings."""
        has_format = self.value("PRAGMA user_version") == FORMAT
        return has_format and self.value("SELECT fingerprint FROM made_with") == fingerprint

    def reset(self, fingerprint: str) -> None:
        """Make it empty."""
        with self.transaction() as connection:
            for name, columns in TABLES.items():
                connection.execute(f"DROP TABLE IF EXISTS {name}")
                connection.execute(f"CREATE TABLE {name} ({columns})")
            connection.execute("CREATE INDEX twins ON units (key)")
            connection.execute("INSERT INTO made_with VALUES (?)", [fingerprint])
            connection.execute(f"PRAGMA user_version = {FORMAT}")

    def rows(self, query: str, *values: Any) -> Iterator[Any]:
        """Stream a query's rows."""
        with self._errors():
            yield from self._connection.execute(query, values)

    def column(self, query: str, *values: Any) -> list[Any]:
        """The values of a query of one column."""
        return [value for (value,) in self.rows(query, *values)]

    def value(self, query: str, *values: Any) -> Any:
        """The first of them, if there is one."""
        return next(iter(self.column(query, *values)), None)

    def blob(self, table: str, column: str, row: int) -> bytes:
        """A large value, with one copy fewer than a query makes."""
        with self._errors(), self._connection.blobopen(table, column, row, readonly=True) as blob:
            return blob.read()

    def empty_log(self) -> None:
        """SQLite's log can be large, and holds text that was removed."""
        list(self.rows("PRAGMA wal_checkpoint(TRUNCATE)"))

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """What is read within is of one moment, and what is written lasts whole or not at all."""
        with self._errors(), self._connection:
            self._connection.execute("BEGIN")
            yield self._connection

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise SupercdError(f"{self.path}: {error}") from None
        except sqlite3.DatabaseError as error:
            raise SupercdError(f"{self.path}: {error}. Delete it, and index again.") from None

"""Bring a pool up to date: cut its texts, encode the new sentences, and compress a large index."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy
from filelock import FileLock, Timeout
from spacy.language import Language

from ..corpus.private import disposable
from ..corpus.units import Unit
from ..errors import Busy
from ..shards import cut_shards, run_shards
from ..util import digest, progress
from .cutting import Source, cut_sources
from .index import compress
from .mentions import MentionEncoder
from .pool import ENCODED, LISTED, SMALL, Pool, fingerprint
from .store import Store

SHARD = 10_000  # sentences in one compressed index
PAGE = 1000  # sentences that are read at a time

WAITING = "sentences.id NOT IN (SELECT id FROM encodings)"


def build_pool(
    sources: Iterable[Source],
    nlp: Language,
    encoder: MentionEncoder,
    folder: Path | None,
    *,
    unit: Unit,
    sample: bool,
    ray: str | None,
) -> Pool:
    """Do only what the folder lacks. With `sample`, a great many new sentences are left waiting."""
    with _locked(folder):
        store, made_with = Store(folder), fingerprint(nlp, encoder) if folder else ""
        if not store.is_made_with(made_with):
            store.reset(made_with)
        cut_sources(store, sources, nlp, unit, sample=sample)
        _encode(store, nlp, encoder, _last_id(store, sample), ray)
        _compress(store, encoder)
        store.empty_log()
    return Pool(store, encoder)


def encode_shard(
    nlp: Language, encoder: MentionEncoder, shard: list[tuple[int, str]]
) -> list[tuple[int, bytes]]:
    """From sentences' ids and texts to their ids and packed mentions, here or on Ray."""
    ids, texts = zip(*shard, strict=True)
    mentions = encoder.encode(list(map(disposable(nlp).make_doc, texts)))
    return list(zip(ids, encoder.pack(mentions, len(texts)), strict=True))


def _last_id(store: Store, sample: bool) -> int:
    """The sentences up to an id are a random sample, in which every file has its share."""
    if sample and store.value(f"SELECT count(*) FROM sentences WHERE {WAITING}") > SMALL:
        return store.value("SELECT id FROM sentences ORDER BY id LIMIT 1 OFFSET ?", SMALL - 1)
    return store.value("SELECT max(id) FROM sentences") or 0


def _encode(
    store: Store, nlp: Language, encoder: MentionEncoder, last: int, ray: str | None
) -> None:
    total = store.value(f"SELECT count(*) FROM sentences WHERE id <= ? AND {WAITING}", last)
    if not total:
        return
    waiting = progress(_waiting(store, last), "Indexing", total=total)
    work = partial(encode_shard, disposable(nlp), encoder.load())
    done, due = Pool(store, encoder).indexed, SMALL
    for encoded in run_shards(work, cut_shards(waiting, lambda row: len(row[1])), ray):
        with store.transaction() as connection:
            connection.executemany("INSERT INTO encodings (id, mentions) VALUES (?, ?)", encoded)
        if (done := done + len(encoded)) > due:  # so that rounds can search them already
            _compress(store, encoder)
            due = done + 2 * SHARD


def _waiting(store: Store, last: int) -> Iterator[tuple[int, str]]:
    """A page at a time, as an open query would keep SQLite from emptying its log."""
    query = f"""SELECT sentences.id, text FROM sentences JOIN units ON units.rowid = unit
                WHERE sentences.id BETWEEN ? AND ? AND {WAITING} ORDER BY sentences.id LIMIT ?"""
    first = 0
    while page := list(store.rows(query, first, last, PAGE)):
        yield from page
        first = page[-1][0] + 1


def _compress(store: Store, encoder: MentionEncoder) -> None:
    """Make the index of each shard whose sentences have changed. A small pool needs none."""
    rows = store.rows(f"SELECT encoding FROM {ENCODED}")
    live = numpy.sort(numpy.fromiter((each for (each,) in rows), "<i4"))
    shards, firsts = numpy.unique(live // SHARD, return_index=True)
    wanted = dict(zip(shards.tolist(), numpy.split(live, firsts[1:]), strict=False))
    wanted = wanted if len(live) > SMALL else {}
    made = dict(store.rows("SELECT shard, members FROM shards"))
    for shard in progress(sorted({*wanted, *made}), "Compressing the index"):
        members = wanted.get(shard, live[:0])
        if made.get(shard) != (name := digest(members.tobytes())):
            query = f"SELECT mentions FROM encodings WHERE encoding IN {LISTED} ORDER BY encoding"
            mentions = encoder.unpack(store.column(query, json.dumps(members.tolist())))
            with store.transaction() as connection:
                connection.execute("DELETE FROM shards WHERE shard = ?", [shard])
                if len(mentions):
                    owners, index = members[mentions.texts], compress(encoder.keys(mentions))
                    row = (shard, name, owners.tobytes(), index)
                    connection.execute("INSERT INTO shards VALUES (?, ?, ?, ?)", row)


@contextmanager
def _locked(folder: Path | None) -> Iterator[None]:
    if folder is None:
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=1):
            yield
    except Timeout:
        raise Busy(f"Another command is indexing {folder}.") from None

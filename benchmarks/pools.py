"""Projects with large pools, for the benchmarks of time and memory."""

import gzip
import json
import random
from collections.abc import Iterator
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

import numpy
from common import Bench

from spacy_supercd.project import asking
from spacy_supercd.project.folder import Project
from spacy_supercd.project.template import init

CORPORA = ("wnut17", "wnut16", "conll", "mit_restaurant", "genia5", "bionlp13cg", "crossner_music")
NOISE = 0.1  # of a mention vector's deviation


@cache
def real_texts(bench: Bench) -> list[str]:
    """The distinct sentences of seven corpora, shuffled."""
    docs = (
        doc for each in CORPORA for split in ("train", "test") for doc in bench.read(each, split)
    )
    texts = sorted({doc.text for doc in docs})
    return random.Random(0).sample(texts, len(texts))


def numbered(texts: list[str], size: int) -> Iterator[str]:
    """As many texts as are wanted, made distinct by a number, which is a new word each time."""
    return (f"{text} {number}" for number, text in enumerate(islice(cycle(texts), size)))


def make_project(bench: Bench, name: str, texts: list[str] | Iterator[str]) -> Path:
    """In the results folder, with the first WNUT17 seed set."""
    if not (folder := bench.results.resolve() / "projects" / name).exists():
        init(folder)
        lines = gzip.decompress((bench.data / "wnut17/train.jsonl.gz").read_bytes()).splitlines()
        seeds = b"\n".join(lines[row] for row in bench.draws("wnut17", "splits")[0])
        (folder / "assets/seeds.jsonl").write_bytes(seeds)
        with open(folder / "assets/texts/raw.jsonl", "w", encoding="utf-8") as file:
            file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
    return folder


def index_synthetically(folder: str, real: str) -> dict:
    """Index `numbered` texts, with a real pool's mentions plus noise in place of the encoder's."""
    pool, rng = asking.open_pool(Project(Path(real))), numpy.random.default_rng(0)
    ids, encoder = {text: number for number, text in pool.texts()}, pool.encoder

    def encode_shard(_nlp: object, _encoder: object, shard: list[tuple[int, str]]) -> list:
        query, own = "SELECT mentions FROM encodings WHERE id = ?", [text for _, text in shard]
        packed = [pool.store.value(query, ids.get(text.rpartition(" ")[0])) or b"" for text in own]
        mentions = encoder.unpack(packed)
        noise = rng.standard_normal(mentions.vectors.shape, "float32")
        mentions.vectors[:] += NOISE * mentions.vectors[:1000].std(dtype="float32") * noise
        return list(
            zip((number for number, _ in shard), encoder.pack(mentions, len(shard)), strict=True)
        )

    with patch("spacy_supercd.retrieval.indexing.encode_shard", encode_shard):
        return {"said": asking.index(Project(Path(folder)), everything=True)}

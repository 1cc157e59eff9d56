import numpy
import pytest
import spacy
from filelock import FileLock

from spacy_supercd import SupercdError, read_docs, shards
from spacy_supercd.errors import Busy
from spacy_supercd.retrieval import index, indexing
from spacy_supercd.retrieval import pool as pool_module


@pytest.fixture
def retriever(tiny_starter):
    return spacy.blank("en").add_pipe("superposition_retriever", config={"starter": tiny_starter})


@pytest.fixture
def encoded(retriever, monkeypatch):
    """The texts that reach the encoder."""
    texts, encode = [], retriever.encoder.encode

    def spy(docs, given=()):
        texts.extend(doc.text for doc in docs)
        return encode(docs, given)

    monkeypatch.setattr(retriever.encoder, "encode", spy)
    return texts


def test_sentences_remember_their_place_and_come_once(retriever, seeds):
    texts = ["", " ".join(doc.text for doc in seeds[:5]), "  A short one.  ", "a SHORT  one."]
    sentences = retriever.index(texts).excerpt().sentences
    assert [each.index for each in sentences][-2:] == [1, 2]
    assert len(sentences) >= 6
    assert all(texts[each.index].startswith(each.text, each.start) for each in sentences)


def test_only_new_sentences_are_encoded_and_removed_ones_go(retriever, encoded, seeds, tmp_path):
    texts = [doc.text for doc in seeds]
    retriever.index(texts[:10], tmp_path)
    encoded.clear()
    retriever.index(texts[:4:-1], tmp_path)
    assert sorted(encoded) == sorted(texts[10:])
    stored, fresh = retriever.open(tmp_path).excerpt(), retriever.index(texts[:4:-1]).excerpt()
    assert stored.sentences == fresh.sentences
    assert len(stored.mentions) > 0
    numpy.testing.assert_array_equal(stored.mentions.texts, fresh.mentions.texts)
    numpy.testing.assert_array_equal(stored.mentions.offsets, fresh.mentions.offsets)


def test_indexing_resumes(retriever, encoded, seeds, tmp_path, monkeypatch):
    def fail_at_the_third(*arguments, encode_shard=indexing.encode_shard):
        if len(encoded) == 10:
            raise KeyboardInterrupt
        return encode_shard(*arguments)

    monkeypatch.setattr(shards, "TEXTS", 5)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(indexing, "encode_shard", fail_at_the_third)
        retriever.index(seeds, tmp_path)
    assert retriever.open(tmp_path).indexed == 10
    retriever.index(seeds, tmp_path)
    assert sorted(encoded) == sorted(doc.text for doc in seeds)


def test_another_tokenizer_rebuilds_the_pool(retriever, encoded, seeds, tmp_path):
    retriever.index(seeds, tmp_path)
    retriever.nlp.tokenizer.add_special_case("gimme", [{"ORTH": "gim"}, {"ORTH": "me"}])
    with pytest.raises(SupercdError, match="another starter or tokenizer"):
        retriever.select(seeds, tmp_path)
    retriever.index(seeds, tmp_path)
    assert len(encoded) == 2 * len(seeds)


def test_a_damaged_or_busy_pool_says_so(retriever, seeds, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(Busy, match="is indexing"):
        retriever.index(seeds, tmp_path)
    (tmp_path / "pool.sqlite").write_text("not a database " * 20)
    with pytest.raises(SupercdError, match=r"pool\.sqlite.*Delete it"):
        retriever.index(seeds, tmp_path)


@pytest.fixture
def many(sample, blank, monkeypatch):
    """Texts that count as a large pool."""
    for module in (pool_module, indexing):
        monkeypatch.setattr(module, "SMALL", 50)
    monkeypatch.setattr(pool_module, "SAMPLE", 20)
    monkeypatch.setattr(pool_module, "DEPTH", 8)
    monkeypatch.setattr(indexing, "SHARD", 100)
    monkeypatch.setattr(index, "FEW", 50)
    return [doc.text for doc in read_docs(sample / "texts.jsonl", blank)]


def test_a_huge_pool_starts_from_a_sample_and_says_so(retriever, encoded, seeds, many, caplog):
    picks = retriever.select(seeds, many, 20)
    assert "a random 50 of the sentences" in caplog.text
    assert len(set(encoded) & set(many)) == 50
    assert min(pick.index for pick in picks) < 100 < 200 < max(pick.index for pick in picks)


def test_a_large_pool_gives_the_hits_of_exact_search(retriever, many, tmp_path):
    for texts in (many[:200], many[50:]):  # texts come and go
        pool, parts = retriever.index(texts, tmp_path), range(0, len(texts), 50)
        wholes = [retriever.index(texts[at : at + 50]).excerpt() for at in parts]
        keys = numpy.vstack([retriever.encoder.keys(each.mentions) for each in wholes])
        owners = [each.sentences[n].text for each in wholes for n in each.mentions.texts]
        queries = keys[:: len(keys) // 4]
        excerpt = pool.excerpt(seed=1, queries=queries)
        best = {owners[row] for row in index.search_exactly(keys, queries, 3).flat}
        assert best <= {each.text for each in excerpt.sentences} <= set(texts)
        assert len(excerpt.sample) == 20 < len(excerpt.sentences) <= 20 + 8 * len(queries)
        assert all(texts[each.index] == each.text for each in excerpt.sentences)


def test_each_round_draws_another_sample_of_a_large_pool(retriever, seeds, many):
    pool = retriever.index(many)
    assert len({tuple(pool.excerpt(seed).sentences) for seed in range(3)}) == 3
    assert len(retriever.select(seeds, pool, 10)) == 10


def test_faiss_can_stay_out_of_the_process_as_it_must_on_macos(run, tmp_path):
    (tmp_path / "script.py").write_text("""
import sys, numpy, torch
from spacy_supercd.retrieval import index
index.APART = True
keys = numpy.eye(96, dtype="float32")
print(index.search_exactly(keys, keys[[5]], 1))
print(index.search_compressed(index.compress(keys), keys[[7]], 1)[1])
print("faiss" in sys.modules, index._call(eval, "'torch' in __import__('sys').modules"))
""")
    assert run(tmp_path / "script.py").stdout.split() == ["[[5]]", "[[7]]", "False", "False"]

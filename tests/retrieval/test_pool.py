import numpy
import pytest
import spacy

from spacy_supercd import SupercdError
from spacy_supercd.retrieval import pool as pool_module
from spacy_supercd.retrieval.pool import Pool


@pytest.fixture
def retriever(tiny_starter):
    return spacy.blank("en").add_pipe("superposition_retriever", config={"starter": tiny_starter})


@pytest.fixture
def encoded(retriever, monkeypatch):
    """The texts that reach the encoder."""
    texts, encode = [], retriever.encoder.encode

    def spy(docs):
        texts.extend(doc.text for doc in docs)
        return encode(docs)

    monkeypatch.setattr(retriever.encoder, "encode", spy)
    return texts


def test_sentences_remember_their_place_and_come_once(retriever, seeds):
    texts = ["", " ".join(doc.text for doc in seeds[:5]), "  A short one.  ", "a SHORT  one."]
    sentences = retriever.index(texts).sentences
    assert [each.index for each in sentences][-2:] == [1, 2]
    assert len(sentences) >= 6
    assert all(texts[each.index].startswith(each.text, each.start) for each in sentences)


def test_only_new_sentences_are_encoded_and_removed_ones_go(retriever, encoded, seeds, tmp_path):
    texts = [doc.text for doc in seeds]
    retriever.index(texts[:10], tmp_path)
    encoded.clear()
    retriever.index(texts[:4:-1], tmp_path)
    assert encoded == texts[:9:-1]
    stored, fresh = (
        Pool.open(tmp_path, retriever.nlp, retriever.encoder),
        retriever.index(texts[:4:-1]),
    )
    assert stored.sentences == fresh.sentences
    assert len(stored.mentions) > 0
    numpy.testing.assert_array_equal(stored.mentions.texts, fresh.mentions.texts)
    numpy.testing.assert_array_equal(stored.mentions.offsets, fresh.mentions.offsets)


def test_indexing_resumes(retriever, encoded, seeds, tmp_path, monkeypatch):
    monkeypatch.setattr(pool_module, "SHARD_CHARACTERS", 400)
    retriever.index(seeds, tmp_path)
    next(tmp_path.glob("shard-*")).unlink()
    with pytest.raises(SupercdError, match="Index again"):
        Pool.open(tmp_path, retriever.nlp, retriever.encoder)
    encoded.clear()
    retriever.index(seeds, tmp_path)
    assert 0 < len(encoded) < len(seeds) / 2


def test_another_tokenizer_rebuilds_the_pool(retriever, encoded, seeds, tmp_path):
    retriever.index(seeds, tmp_path)
    retriever.nlp.tokenizer.add_special_case("gimme", [{"ORTH": "gim"}, {"ORTH": "me"}])
    with pytest.raises(SupercdError, match="another starter or tokenizer"):
        retriever.select(seeds, tmp_path)
    retriever.index(seeds, tmp_path)
    assert len(encoded) == 2 * len(seeds)
    assert len(list(tmp_path.glob("shard-*"))) == 1

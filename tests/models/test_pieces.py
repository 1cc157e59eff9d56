import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from spacy_supercd.models.pieces import cut_windows


@pytest.fixture(scope="module")
def tokenizer(tiny_encoder):
    return AutoTokenizer.from_pretrained(tiny_encoder)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["She", "left", "."], " She left ."),
        (["EU", "BACKS", "BRCA1", "TESTS"], " EU Backs BRCA1 Tests"),
        (["NASA", "에서"], " NASA 에서"),
        (["NATO", "agrees"], " NATO agrees"),
        (list("浙商银行2008年"), " 浙商银行2008年"),
        (["東京", "で", "New", "York", "の"], " 東京でNew Yorkの"),
        (["a", "b", "c", "d", "ツ"], " a b c dツ"),
    ],
)
def test_words_are_written_as_ordinary_text(tokenizer, words, text):
    (window,) = cut_windows(tokenizer, [words])
    assert tokenizer.decode(window.ids[1:-1], clean_up_tokenization_spaces=False) == text


def test_a_piece_of_several_words_belongs_to_each(tokenizer):
    (window,) = cut_windows(tokenizer, [["i", "n", "g", "北", "京"]])
    assert set(window.words) == set(range(5))
    assert len(set(window.pieces[window.words < 3])) < 3


words = st.text("abé北京😀.<>", min_size=1, max_size=40)


@given(st.lists(st.lists(words, min_size=1, max_size=8), min_size=1, max_size=3))
def test_every_word_gets_pieces_and_none_of_another_sentence(tokenizer, sentences):
    owners = [number for number, sentence in enumerate(sentences) for _ in sentence]
    windows = cut_windows(tokenizer, sentences)
    assert {word for window in windows for word in window.words} == set(range(len(owners)))
    assert all(len({owners[word] for word in window.words}) == 1 for window in windows)

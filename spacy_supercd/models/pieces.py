"""From words to a transformer's word pieces, and which piece belongs to which word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy
from numpy.typing import NDArray

WINDOW = 128  # word pieces
OVERLAP = 32

# Thai, Lao, Myanmar, Khmer, kana and Han: scripts with no spaces between their words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


@dataclass(frozen=True)
class Window:
    """Pieces that the transformer reads together. One piece may cover several words."""

    ids: list[int]
    pieces: NDArray  # [links]: a position in `ids`
    words: NDArray  # [links]: a word that it covers, counted through all the sentences


def cut_windows(tokenizer: Any, sentences: Sequence[Sequence[str]]) -> list[Window]:
    """Tokenise sentences into overlapping windows, so that nothing is truncated."""
    spelt = [_spell(words) for words in sentences]
    encoded = tokenizer(
        ["".join(words) for words in spelt],
        split_special_tokens=True,
        truncation=True,
        max_length=WINDOW,
        stride=OVERLAP,
        return_overflowing_tokens=True,
    )
    first_words = [0, *accumulate(map(len, sentences))]
    word_ends = [numpy.cumsum([len(word) for word in words]) for words in spelt]
    windows = []
    for window, n in zip(encoded.encodings, encoded["overflow_to_sample_mapping"], strict=True):
        pieces = numpy.flatnonzero(numpy.logical_not(window.special_tokens_mask))
        starts, ends = numpy.array(window.offsets).reshape(-1, 2)[pieces].T
        first = word_ends[n].searchsorted(starts, "right").clip(max=len(spelt[n]) - 1)
        counts = (word_ends[n].searchsorted(ends) - first).clip(0) + 1
        words = numpy.arange(counts.sum()) + (first + counts - counts.cumsum()).repeat(counts)
        windows.append(Window(window.ids, pieces.repeat(counts), first_words[n] + words))
    return windows


def _spell(words: Sequence[str]) -> list[str]:
    """Write words as the transformer's training text had them, each with any space before it."""
    # In a headline, short words and codes may well be acronyms.
    if all(letter.isupper() for word in words for letter in word if letter.isalpha()):
        words = [w.capitalize() if len(w) > 3 and not re.search(r"\d", w) else w for w in words]
    unspaced = [bool(_UNSPACED.search(word)) for word in words]
    if 4 * sum(unspaced) > len(words):  # such text is often cut into characters, digits and all
        unspaced = [flag or len(word) == 1 for flag, word in zip(unspaced, words, strict=True)]
    joined = map(any, pairwise([False, *unspaced]))
    return [
        word if join and number else f" {word}"
        for number, (word, join) in enumerate(zip(words, joined, strict=True))
    ]

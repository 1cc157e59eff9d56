"""How a batch of Docs lies in the span model's arrays."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy
import torch
from spacy.tokens import Doc, Span
from thinc.api import get_array_module
from thinc.types import Floats2d
from torch import Tensor

from ..corpus.sentences import LONG_SENTENCE, split_sentences


class Layout:
    """The words of some Docs, end to end, with whitespace tokens left out.

    The span at `[row, column]` starts at word `row` and is `column + 1` words wide. It may cross
    from one sentence to the next, so a wrong sentence break never hides an entity.
    """

    def __init__(self, docs: Sequence[Doc], max_words: int | None = LONG_SENTENCE) -> None:
        self.docs = docs
        self.numbers = {doc: number for number, doc in enumerate(docs)}
        by_doc = [split_sentences(doc, max_words) for doc in docs]
        self.sentences = [sentence for sentences in by_doc for sentence in sentences]
        self.lengths = [len(sentence) for sentence in self.sentences]
        # For each Doc, the index of the token that each word is.
        self.tokens = [
            numpy.array([word.i for sentence in sentences for word in sentence], dtype=int)
            for sentences in by_doc
        ]
        self.starts = numpy.cumsum([0, *map(len, self.tokens)]).tolist()

    def __len__(self) -> int:
        return self.starts[-1]

    def rows(self, doc: int) -> slice:
        """The rows of one Doc's words."""
        return slice(self.starts[doc], self.starts[doc + 1])

    def candidates(self, max_width: int) -> Tensor:
        """Which spans end within their Doc. Shape [words, max_width], boolean."""
        ends = numpy.repeat(self.starts[1:], numpy.diff(self.starts))
        room = torch.as_tensor(ends - numpy.arange(len(self)))
        return torch.arange(max_width) < room[:, None]

    def places(self, spans: Iterable[Span], doc: int | None = None) -> Tensor:
        """The row and column of each span, shape [spans, 2]. Whitespace alone has column -1.

        `doc` says which Doc they are in, where a batch may hold the same one twice.
        """
        places = []
        for span in spans:
            number = self.numbers[span.doc] if doc is None else doc
            first, after = self.tokens[number].searchsorted([span.start, span.end]).tolist()
            places.append((self.starts[number] + first, after - first - 1))
        return torch.tensor(places, dtype=torch.long).view(-1, 2)

    def offsets(self, doc: int, row: int, column: int) -> tuple[int, int]:
        """The token offsets of the span at a row, counted from its Doc's first, and a column."""
        tokens = self.tokens[doc]
        return int(tokens[row]), int(tokens[row + column]) + 1

    def gather(self, by_doc: Sequence[Any]) -> Floats2d:
        """From a row for each token of each Doc, to a row for each word."""
        words = [vectors[rows] for vectors, rows in zip(by_doc, self.tokens, strict=True)]
        return get_array_module(words[0]).concatenate(words)

    def scatter(self, words: Any) -> list[Floats2d]:
        """The reverse. Whitespace tokens get zeros."""
        xp = get_array_module(words)
        by_doc = [xp.zeros((len(doc), words.shape[1]), "float32") for doc in self.docs]
        for doc, vectors in enumerate(by_doc):
            vectors[self.tokens[doc]] = words[self.rows(doc)]
        return by_doc

    def span_means(self, words: Tensor, spans: Sequence[Span]) -> Tensor:
        """The mean of `words`, [words, width], over spans of these Docs. Shape [spans, width]."""
        means = words.new_zeros(len(spans), words.shape[1])
        for i, (row, column) in enumerate(self.places(spans).tolist()):
            means[i] = words[row : row + column + 1].sum(0) / max(column + 1, 1)
        return means

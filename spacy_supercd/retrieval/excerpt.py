"""The part of a pool that one selection holds in memory."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from .mentions import Mentions


@dataclass(frozen=True)
class Sentence:
    """A sentence, or another unit of annotation, and where it first occurs."""

    text: str
    index: int  # the position of its text in the pool
    start: int  # its first character there


@dataclass(frozen=True)
class Excerpt:
    """All of a small pool. Of a large one, a random sample and what the labels' queries found."""

    sentences: list[Sentence]
    mentions: Mentions
    sample: list[int]  # the sentences that are here by chance

    def words(self, row: int) -> str:
        """The text of a mention."""
        start, end = self.mentions.offsets[row]
        return self.sentences[self.mentions.texts[row]].text[start:end]

    def shuffled(self, seed: int) -> Iterator[int]:
        """The numbers of sentences that are drawn fairly from the pool, in random order."""
        yield from random.Random(seed).sample(self.sample, len(self.sample))

"""The texts that must not be asked about again, in any disguise."""

import re
from collections import defaultdict
from collections.abc import Iterable

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.overlap import Overlap
from ..corpus.units import cut_units

NEAR = 0.85  # Dice's coefficient of two texts' words: one in seven may differ

_NOISE = re.compile(r"https?://\S+|www\.\S+|(?:\brt )?@\w+")  # what a repost adds
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


class Seen:
    """Holds a text if it overlaps those that were added, or has nearly all the words of one."""

    def __init__(self) -> None:
        self._overlap = Overlap()
        self._with_word = defaultdict[str, list[frozenset[str]]](list)

    @classmethod
    def of(cls, texts: Iterable[str | Doc], nlp: Language) -> "Seen":
        """Some texts, and the sentences that a pool would cut them into."""
        seen = cls()
        for text in texts:
            content = text if isinstance(text, str) else text.text
            seen.add(content)
            for piece in {span.text for span in cut_units(nlp.make_doc(content))} - {content}:
                seen._add_words(piece)
        return seen

    def add(self, text: str) -> None:
        """Count a text as seen."""
        self._overlap.add(text)
        self._add_words(text)

    def __contains__(self, text: str) -> bool:
        if text in self._overlap:
            return True
        words = _words(text)
        # A text that is near enough lacks too few of the words to lack all of the rarest.
        may_lack = int(len(words) * (1 - NEAR / (2 - NEAR)))
        lists = sorted((self._with_word.get(word, []) for word in words), key=len)[: may_lack + 1]
        others = (other for each in lists for other in each)
        return any(2 * len(words & other) >= NEAR * (len(words) + len(other)) for other in others)

    def admit(self, text: str) -> bool:
        """Whether a text is new. If so, it no longer is."""
        if is_new := text not in self:
            self.add(text)
        return is_new

    def _add_words(self, text: str) -> None:
        for word in (words := _words(text)):
            self._with_word[word].append(words)


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(_NOISE.sub(" ", text.casefold())))

"""Tell whether a text repeats others, however either is tokenised or cut."""

import re
from collections.abc import Iterable

from .records import text_key

MOSTLY = 0.75  # of a text; a signature or a disclaimer is less
TELLING = 30  # letters; a text this long is no coincidence within another

_ADDRESS = re.compile(r"https?://\S+|www\.\S+|@[\w.-]+")
_END = re.compile(r"[.!?。！？]|\n\s*\n")


class Overlap:
    """Holds a text that is mostly made of added texts' sentences, or has a short one whole."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._texts, self._sentences, self._lone = set[str](), set[str](), set[str]()
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        """Count a text in."""
        self._texts.add(text_key(text))
        self._sentences.update(sentences := _sentences(text))
        if len(sentences) == 1 and len(sentences[0]) >= TELLING:
            self._lone.update(sentences)

    def __contains__(self, text: str) -> bool:
        sentences = _sentences(text)
        shared = sum(len(each) for each in sentences if each in self._sentences)
        return (
            text_key(text) in self._texts
            or shared > MOSTLY * sum(map(len, sentences))
            or not self._lone.isdisjoint(sentences)
        )


def _sentences(text: str) -> list[str]:
    parts = _END.split(_ADDRESS.sub(" ", text.casefold()))
    return list(filter(None, (re.sub(r"\W", "", part) for part in parts)))

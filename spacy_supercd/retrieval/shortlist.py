"""Put each label's questions to the pool, and keep a few hundred of the answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy
from numpy.typing import NDArray

from .index import MentionIndex
from .mentions import MentionEncoder, Mentions
from .queries import build_queries, common_concepts

DEPTH = 400  # hits a query
LOOKALIKE_EXAMPLES = 20
MIN_SIMILARITY = 0.6  # below it, "resembles" would be no true reason


@dataclass(frozen=True)
class Hit:
    """A mention that answers one of a label's questions."""

    label: str
    question: int | None  # the excluded concept; None asks for the likes of the examples
    reason: str
    row: int  # of the pool's mentions
    fit: float  # from 0 to 1


class Searcher:
    """Searches the mentions that may still be asked about."""

    def __init__(self, encoder: MentionEncoder, mentions: Mentions) -> None:
        self.encoder = encoder
        self.mentions = mentions
        self.keys = encoder.keys(mentions)
        self.index = MentionIndex(self.keys)

    def ask(self, label: str, examples: Mentions, names: Sequence[str]) -> list[list[Hit]]:
        """The hits of each question about a label, best first. `names` are the examples' words."""
        # If the examples are names, "the band" is no answer; if they are plain nouns, it is.
        kind = self.mentions.detectors[:, examples.detectors.mean(0).argmax()]
        questions = [*self._boundaries(label, examples, kind)]
        questions.append(self._lookalikes(label, examples, names, kind))
        return [sorted(hits, key=lambda hit: -hit.fit) for hits in questions]

    def _boundaries(self, label: str, examples: Mentions, kind: NDArray) -> Iterator[list[Hit]]:
        taxonomy = self.encoder.taxonomy
        for query in build_queries(common_concepts(self.encoder.concepts(examples)), taxonomy):
            vector = self.encoder.concept_model.queries([query.included], [query.excluded])
            (rows,) = self.index.search(vector.numpy(), DEPTH)
            sure, broader = query.answers(self.encoder.concepts(self.mentions[rows]))
            but_not = f"but not {taxonomy.names[query.excluded]}"
            yield [
                Hit(label, query.excluded, f"{taxonomy.names[concept]} {but_not}", row, fit)
                for row, concept, fit in zip(rows, broader, sure * kind[rows], strict=True)
                if fit > 0
            ]

    def _lookalikes(
        self, label: str, examples: Mentions, names: Sequence[str], kind: NDArray
    ) -> list[Hit]:
        """These serve every label, even one with no common concept."""
        keys, names = self.encoder.keys(examples)[-LOOKALIKE_EXAMPLES:], names[-LOOKALIKE_EXAMPLES:]
        rows = numpy.unique(self.index.search(keys, DEPTH // len(keys)))
        similarity = self.keys[rows] @ keys.T  # [rows, examples]
        closest = similarity.max(1)
        fits = closest * (closest > MIN_SIMILARITY) * kind[rows]
        return [
            Hit(label, None, f"resembles “{names[nearest]}”", row, fit)
            for row, nearest, fit in zip(rows, similarity.argmax(1), fits, strict=True)
            if fit > 0
        ]

    def shortlist(self, questions: dict[str, list[list[Hit]]], size: int) -> list[Hit]:
        """Let labels, and each label's questions, take turns until there are `size` sentences."""
        hits, sentences = [], set[int]()
        for hit in interleave(map(interleave, questions.values())):
            sentence = self.mentions.texts[hit.row]
            if len(sentences) < size or sentence in sentences:
                sentences.add(sentence)
                hits.append(hit)
        return hits


def interleave(streams: Iterable[Iterable[Hit]]) -> Iterator[Hit]:
    """The first of each, then the second of each, and so on."""
    return (hit for turn in zip_longest(*streams) for hit in turn if hit is not None)

"""From the concept that a corpus gives a mention to a narrower one, never to one outside it."""

from collections import defaultdict
from collections.abc import Mapping

from .concepts import Concept, lineage

SENSES = 3  # a noun's rarer senses are seldom meant
MIN_EVIDENCE = 0.05
PERSON = "person.n.01"


def narrow(
    concept: str, words: str, nouns: Mapping[str, float], senses: Mapping[str, Concept]
) -> str:
    """Go by the mention's own last words, or else by the nouns that a language model calls it.

    Args:
        concept: What its label stands for, such as an educational institution.
        words: The mention, such as "Inderkum High School".
        nouns: The probabilities of the model's answers, if it was asked.
        senses: What `read_wordnet` returns.
    """
    parts = words.lower().split()
    is_name_of_person = PERSON in lineage(concept, senses) and len(parts) > 1  # Tom Baker is none
    for start in range(1 if is_name_of_person else len(parts)):
        if line := _line_within(concept, "_".join(parts[start:]), senses):
            return line[0]
    evidence = defaultdict[str, float](float)
    for noun, probability in nouns.items():
        if len(line := _line_within(concept, noun, senses)) > 1:
            for each in line:
                evidence[each] += probability
    least = max(MIN_EVIDENCE, evidence[concept] / 2)
    agreed = (each for each, share in evidence.items() if share >= least)
    return max(agreed, key=lambda each: len(lineage(each, senses)), default=concept)


def _line_within(concept: str, noun: str, senses: Mapping[str, Concept]) -> list[str]:
    """From a noun's first sense that lies within a concept up to that concept; or nothing."""
    for number in range(1, SENSES + 1):
        sense = senses.get(f"{noun}.n.{number:02}")
        if sense and concept in (line := lineage(sense.id, senses)):
            return line[: line.index(concept) + 1]
    return []

"""Picks for a label that has no example yet, but a few terms."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from spacy.language import Language

from ..corpus.records import CharSpan, add_apart
from ..corpus.terms import Terms
from ..util import interleave
from .excerpt import Sentence
from .pool import Pool
from .seen import Seen
from .selection import Pick

MATCHES = 200  # sentences for each term; a round needs only a few

Found = Mapping[tuple[str, str], list[tuple[int, CharSpan]]]  # by label and term: the sentence


def with_terms(pool: Pool, terms: Terms) -> list[Sentence]:
    """Enough of the sentences that may hold each term, from all of a pool, encoded or not."""
    searches = [(term, flags) for own in terms.values() for term in own for flags in (0, re.I)]
    room, ids = dict.fromkeys(searches, 5 * MATCHES), set[int]()
    firsts = {term: term.casefold().split()[0] for term, _ in searches}  # quicker than a pattern
    for number, text in pool.texts():
        if not room:
            break
        folded = text.casefold()
        for term, flags in [search for search in room if firsts[search[0]] in folded]:
            if re.search(f"(?<![a-z]){_pattern(term)}(?![a-z])", text, flags):
                ids.add(number)
                if left := room.pop((term, flags)) - 1:
                    room[term, flags] = left
    return list(pool.sentences(ids).values())


def find_terms(sentences: Sequence[Sentence], terms: Terms, nlp: Language) -> Found:
    """Where each term stands as whole tokens: first as it was typed, then in any letter case."""
    found = {}
    for label, listed in terms.items():
        for term in listed:
            exact, loose = (
                islice(_matches(re.compile(_pattern(term), flags), label, sentences, nlp), MATCHES)
                for flags in (0, re.I)
            )
            found[label, term] = list(dict.fromkeys([*exact, *loose]))
    return found


def pick_by_terms(
    pool: Pool, sentences: Sequence[Sentence], found: Found, seen: Seen, budget: int
) -> list[Pick]:
    """Let the labels take turns, and each label's terms. Every term in a pick is suggested."""
    by_label, spans = defaultdict(list), defaultdict[int, list[CharSpan]](list)
    for (label, term), matches in sorted(found.items(), key=lambda each: -len(each[0][1])):
        by_label[label].append(
            [(number, f"{label}: has the term “{term}”") for number, _ in matches]
        )
        for number, span in matches:
            spans[number] = add_apart(spans[number], [span])
    turns = (
        (each for each in interleave(own) if seen.admit(sentences[each[0]].text))
        for _, own in sorted(by_label.items())
    )
    return [
        Pick(
            **vars(sentences[number]),
            places=pool.places(sentences[number].text),
            reason=why,
            mention=None,
            suggestions=sorted(spans[number]),
        )
        for number, why in islice(interleave(turns), budget)
    ]


def _pattern(term: str) -> str:
    return r"\s+".join(map(re.escape, term.split()))


def _matches(
    pattern: re.Pattern, label: str, sentences: Sequence[Sentence], nlp: Language
) -> Iterator[tuple[int, CharSpan]]:
    for number, sentence in enumerate(sentences):
        for match in pattern.finditer(sentence.text):
            if nlp.make_doc(sentence.text).char_span(*match.span()):
                yield number, CharSpan(*match.span(), label)

"""What the annotations have settled about a label, and what they leave open."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy

from .evidence import Evidence
from .queries import common_concepts
from .search import Searcher

SHOWN = 8  # concepts in a list
QUESTIONS, ANSWERS = 4, 4  # open ones, and the concepts shown for each
ALIKE = 0.6  # how like the examples a mention with no common concept must be, to say anything


@dataclass(frozen=True)
class Outline:
    """A label in the concepts' names, the most frequent first."""

    common: list[str]
    includes: list[str]
    excludes: list[str]
    mixed: list[str]  # some such mentions were marked, and some not
    open: list[str]  # such as "food but not dish: fruit (12), drink (3)", with the pool's counts


def outline(label: str, evidence: Evidence, searcher: Searcher) -> Outline:
    """Go by the narrowest concept of each mention that is near the label."""
    encoder, taxonomy, verdicts = (
        searcher.encoder,
        searcher.encoder.taxonomy,
        evidence.labels[label],
    )
    common = list(common_concepts(encoder.concepts(evidence.examples(label))))
    has_common = encoder.concepts(evidence.mentions, common).max(1, initial=0) > 0.5
    is_alike = evidence.likeness(label, evidence.directions(evidence.mentions))[0] > ALIKE
    is_near = (has_common | is_alike) & (evidence.of_kind(label, evidence.mentions) > 0.5)
    marked, denied = (
        Counter(each for each in encoder.narrowest(evidence.mentions[mask]) if each is not None)
        for mask in (verdicts.marked, verdicts.denied & is_near)
    )
    # A mention that is only known to be an organization does not exclude organizations.
    implied = taxonomy.is_a[list(marked)].sum(0)
    settled = taxonomy.is_a[[*marked, *denied]].sum(0)
    unsettled, counted = defaultdict[str, Counter[str]](Counter), set[int]()
    asked = sorted(
        searcher.ask(evidence.examples(label)), key=lambda h: -taxonomy.depths[h.query.excluded]
    )
    for hits in asked:
        keep = (hits.fits > 0) & (evidence.of_kind(label, searcher.mentions)[hits.rows] > 0.5)
        keep &= numpy.isin(hits.rows, list(counted), invert=True)
        counted.update(hits.rows[keep].tolist())
        narrowest = encoder.narrowest(searcher.mentions[hits.rows[keep]])
        for concept, broader in zip(narrowest, hits.broader[keep], strict=True):
            if concept is not None and not settled[concept] and taxonomy.is_a[concept, broader]:
                unsettled[searcher.question(broader, hits.query.excluded)][
                    taxonomy.names[concept]
                ] += 1

    def names(concepts: list[int]) -> list[str]:
        return list(dict.fromkeys(taxonomy.names[each] for each in concepts))[:SHOWN]

    questions = sorted(unsettled.items(), key=lambda each: -each[1].total())[:QUESTIONS]
    return Outline(
        common=names(common),
        includes=names([c for c, _ in marked.most_common() if c not in denied]),
        excludes=names([c for c, _ in denied.most_common() if not implied[c]]),
        mixed=names([c for c, _ in marked.most_common() if c in denied]),
        open=[
            f"{question}: {', '.join(f'{name} ({n})' for name, n in found.most_common(ANSWERS))}"
            for question, found in questions
        ],
    )

"""Precision at 10 of "A but not B" on held-out mentions, judged by their corpus's own types."""

from pathlib import Path
from statistics import mean

import numpy
from common import Bench, print_row
from spacy.tokens import Doc

from spacy_supercd.corpus.gold import label_set
from spacy_supercd.models.starter import Starter
from spacy_supercd.retrieval.evidence import Evidence
from spacy_supercd.retrieval.mentions import MentionEncoder
from spacy_supercd.retrieval.queries import build_queries
from spacy_supercd.retrieval.search import Searcher
from spacy_supercd.taxonomy.labels import label_concepts
from spacy_supercd.taxonomy.wordnet import read_wordnet
from spacy_supercd.training.recipe import Recipe
from spacy_supercd.training.sources import draw_sources

RECIPE = Path(__file__).parent.parent / "configs" / "starter_en.cfg"
FEWNERD_SENTENCES = 1500
ENOUGH = 10  # mentions of B, and of the rest of A
CROSSNER = {
    "album": "album.n.01",
    "award": "award.n.02",
    "band": "musical_organization.n.01",
    "country": "country.n.02",
    "event": "social_event.n.01",
    "location": "location.n.01",
    "musicalartist": "musician.n.01",
    "musicalinstrument": "musical_instrument.n.01",
    "musicgenre": "music_genre.n.01",
    "organisation": "organization.n.01",
    "person": "person.n.01",
    "researcher": "scientist.n.01",
    "song": "song.n.01",
    "university": "university.n.03",
}


def measure(name: str, docs: list[Doc], types: dict[str, str]) -> None:
    """For each type B, A is the nearest concept above it that holds other types too."""
    encoder = MentionEncoder(Starter.find("auto", "en"))
    taxonomy, evidence = encoder.taxonomy, Evidence.gather(encoder, docs)
    has = numpy.zeros((len(evidence.mentions), len(taxonomy)), bool)
    numbers = {label: taxonomy.numbers[c] for label, c in types.items() if c in taxonomy.numbers}
    for label in numbers.keys() & evidence.labels.keys():
        has[evidence.labels[label].marked] |= taxonomy.is_a[numbers[label]]
    is_gold = numpy.any([each.marked for each in evidence.labels.values()], 0)
    searcher, has, results = Searcher(encoder, evidence.mentions[is_gold]), has[is_gold], []
    for b in sorted(set(numbers.values())):
        above = taxonomy.ancestors(b)
        wider = [a for a in above if (has[:, a] & ~has[:, b]).sum() >= ENOUGH]
        if wider and has[:, b].sum() >= ENOUGH:
            (query, *_) = build_queries(dict.fromkeys([b, *wider], 1.0), taxonomy)
            right = has[:, wider[0]] & ~has[:, b]
            (hits,) = searcher.search([query])
            surest = hits.rows[(-hits.fits).argsort(kind="stable")]
            results.append((right[surest[:10]].mean(), right[hits.rows[:10]].mean(), right.mean()))
    print_row(name, len(results), *(f"{mean(each):.2f}" for each in zip(*results, strict=True)))


def main() -> None:
    """These sentences of Few-NERD are in no part of the starter, and neither is CrossNER."""
    bench = Bench(__doc__)
    recipe = Recipe.load(RECIPE, {"paths.data": str(bench.data.parent)})
    fewnerd = recipe.corpora["fewnerd"]
    fewnerd.skip, fewnerd.sentences = fewnerd.skip - FEWNERD_SENTENCES, FEWNERD_SENTENCES
    (source,) = draw_sources(recipe.model_copy(update={"corpora": {"fewnerd": fewnerd}}))
    senses = read_wordnet(recipe.concepts.wordnet)
    types = label_concepts(label_set(source.docs), "fewnerd", senses)
    print_row("Mentions", "Queries", "Precision at 10", "By the dual encoder alone", "Chance")
    measure("Few-NERD", source.docs, {label: concept.id for label, concept in types.items()})
    crossner = bench.read("crossner_music", "test") + bench.read("crossner_ai", "test")
    measure("CrossNER", crossner, {label: senses[sense].id for label, sense in CROSSNER.items()})


if __name__ == "__main__":
    main()

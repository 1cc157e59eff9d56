import numpy
import pytest
import spacy
from spacy.training import Example

import spacy_supercd as supercd
from spacy_supercd.corpus.alignment import make_doc
from spacy_supercd.corpus.records import CharSpan, Record, char_spans
from spacy_supercd.retrieval import queries
from spacy_supercd.retrieval.evidence import Evidence
from spacy_supercd.retrieval.queries import Query, build_queries, common_concepts
from spacy_supercd.retrieval.search import Searcher
from spacy_supercd.retrieval.selection import LEFT_OVER
from spacy_supercd.retrieval.strategies import make_plain, make_uncertainty
from spacy_supercd.taxonomy.concepts import Concept, Taxonomy


@pytest.fixture(scope="module")
def retriever(english):
    return english.create_pipe("superposition_retriever")


@pytest.fixture(scope="module")
def gold(sample, blank):
    return list(supercd.read_docs(sample / "texts.jsonl", blank))[:120]


@pytest.fixture(scope="module")
def pool(retriever, gold):
    return retriever.index(doc.text for doc in gold)


@pytest.fixture(scope="module")
def picks(retriever, pool, sample, blank):
    return retriever.select(supercd.read_docs(sample / "seeds.jsonl", blank), pool, budget=12)


@pytest.fixture
def alone(tiny_starter):
    return spacy.blank("en").add_pipe("superposition_retriever", config={"starter": tiny_starter})


def test_each_common_concept_is_excluded_in_turn():
    parents = {"organization": None, "school": "organization", "college": "school", "food": None}
    taxonomy = Taxonomy([Concept(name, name, parent) for name, parent in parents.items()])
    common = common_concepts(numpy.array([[1, 0.9, 0.9, 0.1], [1, 0.8, 0.1, 0]]))
    assert build_queries(common, taxonomy) == [
        Query(1, [0], [2], pytest.approx(0.85)),
        Query(2, [1, 0], [], 0.5),
    ]


def test_the_nearest_sibling_answers_best(retriever, english):
    doc = english.make_doc("She left Harvard University to teach at Lincoln High School for Sony.")
    university, school, company = given = doc[2:4], doc[7:10], doc[11:12]
    encoder, taxonomy = retriever.encoder, retriever.encoder.taxonomy
    excluded = taxonomy.numbers["university.n.03"]
    searcher = Searcher(encoder, encoder.encode([doc], [given])[:3])
    (hits,) = searcher.search([Query(excluded, taxonomy.ancestors(excluded), [], 1.0)])
    fits = {given[row]: fit for row, fit in zip(hits.rows, hits.fits, strict=True)}
    assert fits[school] > fits[company] > fits[university] == 0


def test_labels_share_the_budget_and_picks_carry_suggestions(picks, english, gold):
    assert {pick.reason.split(":")[0] for pick in picks} == {"DISH", "LANDFORM", "SCHOOL"}
    assert len({pick.text for pick in picks}) == 12
    for pick in picks:
        assert pick.text == gold[pick.index].text
        assert pick.suggestions == char_spans(english(pick.text).ents)
    assert any(pick.suggestions for pick in picks)


def test_a_reason_is_what_the_extractor_says_of_the_mention(picks, retriever, english):
    boundaries = [pick for pick in picks if " but not " in pick.reason]
    assert boundaries
    for pick in boundaries:
        included, excluded = pick.reason.split(": ")[1].split(";")[0].split(" but not ")
        doc = retriever(english.make_doc(pick.text))
        group = doc.spans["concepts"]
        concepts = dict(zip(map(str, group), group.attrs["concepts"], strict=True))[pick.mention]
        assert included in concepts
        assert excluded not in concepts


def test_a_doc_is_worth_more_the_less_sure_the_model_is(retriever, english, seeds):
    texts = ["It rained all day.", "We met at the Royal Academy of Sciences by Lake Como."]
    dull, doubtful = (
        doc.spans["concepts"].attrs["worth"] for doc in retriever.pipe(english.pipe(texts))
    )
    assert dull < 0.1 < doubtful


@pytest.mark.parametrize("name", ["Superposition", "Plain", "Uncertainty", "Random"])
def test_the_pools_labels_change_nothing(make_tiny, tiny_starter, seeds, gold, name):
    supercd.fit(nlp := make_tiny(), seeds[::4])
    config = {"starter": tiny_starter, "strategy": {"@misc": f"spacy-supercd.{name}Strategy.v1"}}
    alone = nlp.add_pipe("superposition_retriever", config=config)
    assert alone.select(seeds, gold, 10) == alone.select(seeds, [doc.text for doc in gold], 10)


def test_examples_and_excluded_texts_are_never_picked(alone, seeds, gold):
    texts = [doc.text.upper() for doc in seeds] + [doc.text for doc in gold[:9]] + ["", "?"]
    picks = alone.select(seeds, texts, 30, exclude=gold[:4])
    assert sorted(pick.text for pick in picks) == sorted([*(doc.text for doc in gold[4:9]), "?"])


def test_a_text_that_shares_a_sentence_is_never_picked(alone, seeds):
    pool = ["She left Yale early. Why?", "He stayed at Brown.", "They went to Rice. Why?"]
    picks = alone.select(seeds, pool, exclude=["She left Yale early .", "Why? He stayed at Brown."])
    assert [pick.index for pick in picks] == [2]


def test_an_empty_pool_or_budget_gives_no_picks(alone, seeds, gold):
    assert alone.select(seeds, [], 5) == alone.select(seeds, gold, 0) == []


def test_it_works_beside_another_recogniser(alone, seeds):
    patterns = [{"label": "DISH", "pattern": "soup"}, {"label": "DATE", "pattern": "Monday"}]
    alone.nlp.add_pipe("entity_ruler").add_patterns(patterns)
    (pick,) = alone.select(seeds[:1], ["I like soup."], 1)
    assert [(span.start, span.end) for span in pick.suggestions] == [(7, 11)]
    alone.strategy = make_uncertainty()
    picks = alone.select(seeds, ["It was Monday.", "I like soup."], 2)
    assert [(pick.index, pick.reason) for pick in picks] == [
        (1, "the model marks entities"),
        (0, LEFT_OVER),
    ]


def test_a_recogniser_with_no_scores_is_never_said_to_be_unsure(retriever, seeds, monkeypatch):
    ruled = spacy.blank("en")
    ruled.add_pipe("entity_ruler").add_patterns([{"label": "SCHOOL", "pattern": "Yale"}])
    monkeypatch.setattr(retriever, "nlp", ruled)
    (pick,) = retriever.select(seeds, ["My cousin teaches at Yale now."], 1)
    assert pick.reason.endswith("the model marks it as SCHOOL")


def test_a_text_settles_nothing_about_a_label_that_came_later(retriever, blank):
    spans = [CharSpan(9, 13, "SCHOOL")]
    old = make_doc(Record("She left Yale for Oslo.", "", spans, ["SCHOOL"]), blank)
    new = make_doc(Record("Rome", "", [CharSpan(0, 4, "CITY")], ["CITY", "SCHOOL"]), blank)
    evidence = Evidence.gather(retriever.encoder, [old, new])

    def settled(labels):
        mentions = evidence.settled(labels)
        return {old.text[start:end] for start, end in mentions.offsets[mentions.texts == 0]}

    assert "Oslo" in settled(["SCHOOL"])
    assert settled(["CITY", "SCHOOL"]) == {"Yale"}


def test_it_needs_a_labelled_example(alone, blank):
    with pytest.raises(supercd.SupercdError, match="at least one labelled span"):
        alone.select([blank("Hello")], ["Hi"])


def test_it_works_beside_spacys_ner(alone, seeds, gold):
    nlp = alone.nlp
    nlp.add_pipe("ner")
    for doc in seeds:
        doc.set_ents(spacy.util.filter_spans(doc.spans["sc"]))
    examples = [Example(nlp.make_doc(doc.text), doc) for doc in seeds]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(25):
        nlp.update(examples, sgd=optimizer)
    picks = alone.select(seeds, gold, 10)
    assert [pick.suggestions for pick in picks] == [char_spans(nlp(p.text).ents) for p in picks]
    assert any(pick.suggestions for pick in picks)


def test_near_duplicates_are_never_picked(alone, seeds):
    story = "the old mill by the river has finally been sold to a {} from the north"
    pool = [f"RT @anna: {seeds[0].text} http://t.co/x", *map(story.format, ["baker", "vet", "nun"])]
    (pick,) = alone.select(seeds, pool, 5)
    assert pick.index > 0


def test_a_round_aims_at_a_label_with_one_example(retriever, pool, seeds):
    dishes = [doc for doc in seeds if doc.spans["sc"][0].label_ == "DISH"]
    examples = [doc for doc in seeds if doc not in dishes[1:]]
    picks = retriever.select(examples, pool, 6, label="DISH")
    assert all(pick.reason.startswith("DISH: ") for pick in picks)
    assert sum(any(s.label == "DISH" for s in pick.suggestions) for pick in picks) >= 4
    firsts = retriever.select(examples, pool, 12)[:4]
    assert sum(pick.reason.startswith("DISH") for pick in firsts) >= 2
    with pytest.raises(supercd.SupercdError, match="No example has the label 'PIE'"):
        retriever.select(examples, pool, label="PIE")


def test_a_label_with_no_common_concept_goes_by_likeness(retriever, pool, seeds, monkeypatch):
    monkeypatch.setattr(queries, "COMMON", 2)
    assert all(
        "resembles" in p.reason or "unsure" in p.reason for p in retriever.select(seeds, pool, 6)
    )
    assert retriever.concepts(seeds, pool)["DISH"].common == []


def test_the_papers_form_asks_only_its_questions(english, pool, retriever, seeds, monkeypatch):
    monkeypatch.setattr(retriever, "strategy", make_plain())
    reasons = [pick.reason for pick in retriever.select(seeds, pool, 6)]
    assert [reason.split(":")[0] for reason in reasons[:4]] == [
        "DISH",
        "LANDFORM",
        "SCHOOL",
        "DISH",
    ]
    assert all(" but not " in reason for reason in reasons)


def test_annotations_settle_open_questions(retriever, pool, seeds, gold):
    before = retriever.concepts(seeds, pool)["SCHOOL"]
    assert "educational institution" in before.common
    assert any("but not" in question for question in before.open)
    after = retriever.concepts(seeds + gold, pool)["SCHOOL"]
    assert any("school" in name for name in set(after.includes) - set(before.includes))
    assert len(after.excludes) > len(before.excludes)
    assert after.open == []

from collections import Counter

import numpy
import pytest
import spacy

import spacy_supercd as supercd
from spacy_supercd.corpus.records import char_spans
from spacy_supercd.retrieval.queries import Query, build_queries, common_concepts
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
    assert build_queries(common, taxonomy) == [Query(1, [0], [2]), Query(2, [1, 0], [])]


def test_labels_share_the_budget_and_picks_carry_suggestions(picks, english, gold):
    assert Counter(pick.reason.split(":")[0] for pick in picks) == dict.fromkeys(
        ["DISH", "LANDFORM", "SCHOOL"], 4
    )
    assert len({pick.text for pick in picks}) == 12
    for pick in picks:
        assert pick.text == gold[pick.index].text
        assert pick.suggestions == char_spans(english(pick.text).ents)
    assert any(pick.suggestions for pick in picks)


def test_a_reason_is_what_the_extractor_says_of_the_mention(picks, retriever, english):
    boundaries = [pick for pick in picks if " but not " in pick.reason]
    assert len(boundaries) >= 4
    for pick in boundaries:
        included, excluded = pick.reason.split(": ")[1].split(" but not ")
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


def test_the_pools_labels_change_nothing(alone, seeds, gold):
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
    alone.nlp.add_pipe("entity_ruler").add_patterns([{"label": "DISH", "pattern": "soup"}])
    (pick,) = alone.select(seeds[:1], ["I like soup."], 1)
    assert [(span.start, span.end) for span in pick.suggestions] == [(7, 11)]


def test_it_needs_a_labelled_example(alone, blank):
    with pytest.raises(supercd.SupercdError, match="at least one labelled span"):
        alone.select([blank("Hello")], ["Hi"])

import pytest
from spacy.tokens import Doc, Span

import spacy_supercd as supercd


def scores(nlp, text):
    return list(nlp(text).spans["sc"].attrs["scores"])


def test_the_same_seed_gives_the_same_model_even_on_a_second_fit(make_tiny, seeds):
    nlp, results = make_tiny(), []
    for seed in (0, 1, 0):
        supercd.fit(nlp, seeds, seed=seed)
        results.append(scores(nlp, seeds[0].text))
    assert results[0] == results[2] != results[1]


def test_fit_leaves_the_examples_and_other_components_alone(make_tiny, seeds):
    nlp = make_tiny()
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "CITY", "pattern": "Oslo"}])
    before = [doc.to_bytes() for doc in seeds]
    supercd.fit(nlp, seeds)
    assert [doc.to_bytes() for doc in seeds] == before
    assert [ent.label_ for ent in nlp("Oslo").ents] == ["CITY"]


def test_the_labels_come_from_the_latest_data(make_tiny, seeds, blank):
    nlp = make_tiny()
    supercd.fit(nlp, seeds)
    supercd.fit(nlp, [Doc(blank.vocab, words=["in", "Oslo"], ents=["O", "B-CITY"])])
    assert nlp.get_pipe("bsr_span_ner").labels == ("CITY",)


@pytest.mark.parametrize(("how", "found"), [("labels", True), ("tokens", True), ("all", False)])
def test_what_a_text_was_not_annotated_for_is_no_negative(make_tiny, how, found):
    nlp = make_tiny()
    marked, *unmarked = (nlp.make_doc("We ate lasagne today") for _ in range(12))
    marked.spans["sc"] = [Span(marked, 2, 3, "DISH")]
    for doc in unmarked:
        if how == "tokens":
            doc.set_ents([], missing=[doc[2:3]])
        else:
            doc.spans["sc"] = []
            doc.spans["sc"].attrs["labels"] = ["SCHOOL"] if how == "labels" else None
    supercd.fit(nlp, [marked, *unmarked])
    assert ("lasagne" in [ent.text for ent in nlp(marked.text).ents]) == found


def test_spans_under_another_key_are_pointed_out(make_tiny, blank):
    doc = blank("in Oslo")
    doc.spans["mine"] = [Span(doc, 1, 2, "CITY")]
    with pytest.raises(supercd.SupercdError, match=r"span groups are \['mine'\]"):
        supercd.fit(make_tiny(), [doc])


def test_fit_needs_the_component(blank, seeds):
    with pytest.raises(supercd.SupercdError, match="add_pipe"):
        supercd.fit(blank, seeds)

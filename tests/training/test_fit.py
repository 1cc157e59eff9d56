import pytest
import spacy
from spacy.tokens import Doc, Span

import spacy_supercd as supercd
from spacy_supercd.corpus.records import Record
from spacy_supercd.models.transformer import Transformer
from spacy_supercd.report.mistakes import likely_mistakes
from spacy_supercd.training.cross_validation import cross_validate


@pytest.fixture(scope="module")
def loaded():
    nlp = spacy.blank("en")
    nlp.add_pipe("bsr_span_ner")
    return nlp


@pytest.fixture
def real(loaded):
    """The shipped starter, to be fitted again and again."""
    loaded.get_pipe("bsr_span_ner").descriptions = {}
    with supercd.reuse_features():
        yield loaded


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
    marked, *unmarked = (nlp.make_doc("We ate lasagne today") for _ in range(100))
    marked.spans["sc"] = [Span(marked, 2, 3, "DISH")]
    for doc in unmarked:
        if how == "tokens":
            doc.set_ents([], missing=[doc[2:3]])
        else:
            doc.spans["sc"] = []
            doc.spans["sc"].attrs["labels"] = ["SCHOOL"] if how == "labels" else None
    supercd.fit(nlp, [marked] * 4 + unmarked)
    assert ("lasagne" in [ent.text for ent in nlp(marked.text).ents]) == found


def test_a_tuned_encoder_is_saved_and_never_carried_into_the_next_fit(make_tiny, seeds):
    nlp, results = make_tiny(), []

    def vectors(nlp):
        return nlp.get_pipe("bsr_span_ner").model.get_ref("tok2vec").predict(seeds[:1])[0].tolist()

    with supercd.reuse_features():
        for tune in (False, True, False, True):
            supercd.fit(nlp, seeds, tune_encoder=tune)
            results.append((vectors(nlp), scores(nlp, seeds[0].text)))
    assert results[:2] == results[2:]
    assert results[0][0] != results[1][0]
    loaded = make_tiny().from_bytes(nlp.to_bytes())
    assert scores(loaded, seeds[0].text) == pytest.approx(results[1][1], abs=1e-3)
    assert supercd.evaluate(loaded, seeds)["ents_f"] > 0.7


def test_reused_features_serve_every_pipeline_with_that_encoder(make_tiny, seeds, monkeypatch):
    encoded, encode = [], Transformer.encode

    def counted(transformer, sentences):
        encoded.extend(" ".join(word.text for word in each) for each in sentences)
        return encode(transformer, sentences)

    monkeypatch.setattr(Transformer, "encode", counted)
    with supercd.reuse_features():
        for nlp in (make_tiny(), make_tiny()):
            supercd.fit(nlp, seeds)
            nlp("Unseen words")
    assert len(encoded) == len(set(encoded)) > len(seeds)
    nlp("Unseen words")
    assert encoded.count("Unseen words") == 2


def test_fifty_labels_with_one_example_each_are_told_apart(make_tiny, blank):
    docs = [Doc(blank.vocab, ["see", f"k{n}q{n}"], ents=["O", f"B-L{n}"]) for n in range(50)]
    supercd.fit(nlp := make_tiny(), docs)
    assert supercd.evaluate(nlp, docs)["ents_f"] > 0.9


@pytest.mark.parametrize(
    ("labels", "descriptions"),
    [
        (["PERSON", "CITY"], {}),
        (["CITY", "PERSON"], {}),
        (["A", "B"], {"A": "a large town or settlement", "B": "a human being"}),
        (["A", "B"], {"B": "a large town or settlement", "A": "a human being"}),
    ],
)
def test_names_and_descriptions_settle_what_the_examples_leave_open(real, labels, descriptions):
    """Both labels have the same example, so only what is said of them tells them apart."""
    ner = real.get_pipe("bsr_span_ner")
    ner.descriptions = descriptions
    words = ["We", "saw", "Jordan", "."]
    supercd.fit(real, [Doc(real.vocab, words, ents=["O", "O", f"B-{x}", "O"]) for x in labels])
    (found,) = ner.predict([real.make_doc("We saw Maria Lopez in Stockholm .")])
    best = {(each.start, each.end): each.label for each in found}
    person = "PERSON" if not descriptions else next(x for x in labels if "human" in descriptions[x])
    assert best[2, 4] == person != best[5, 6]


def test_a_span_may_be_much_wider_than_any_example(real):
    def cited(title):
        doc = real.make_doc(f"The committee cited {title} as its main source.")
        doc.spans["sc"] = [Span(doc, 3, len(doc) - 5, "TITLE")]
        return doc

    titles = [
        "A Short History of Urban Water",
        "Learning to Parse with Few Examples",
        "The Decline of the Northern Fisheries",
        "On the Stability of Sparse Networks",
        "Climate Risk and the Future of Farming",
    ]
    supercd.fit(real, map(cited, titles))
    wide = "The Rise and Fall of the Great Trading Cities of the Baltic Sea Coast"
    assert [ent.text for ent in real(cited(wide).text).ents] == [wide]


def test_a_late_label_is_learnt_although_the_earlier_texts_leave_it_unmarked(real, seeds, sample):
    test = list(supercd.read_docs(sample / "test.jsonl", real))
    texts = list(supercd.read_docs(sample / "texts.jsonl", real))
    earlier = supercd.keep_labels([*seeds, *texts[:40]], ["LANDFORM", "SCHOOL"])
    supercd.fit(real, earlier)
    before = supercd.evaluate(real, test)["ents_per_type"]
    supercd.fit(real, earlier + supercd.sample_support(seeds, 5, labels=["DISH"]))
    after = supercd.evaluate(real, test)["ents_per_type"]
    assert after["DISH"]["r"] > 0.6
    assert all(after[label]["f"] > before[label]["f"] - 0.05 for label in ("LANDFORM", "SCHOOL"))


def test_spans_under_another_key_are_pointed_out(make_tiny, blank):
    doc = blank("in Oslo")
    doc.spans["mine"] = [Span(doc, 1, 2, "CITY")]
    with pytest.raises(supercd.SupercdError, match=r"span groups are \['mine'\]"):
        supercd.fit(make_tiny(), [doc])


def test_fit_needs_the_component(blank, seeds):
    with pytest.raises(supercd.SupercdError, match="add_pipe"):
        supercd.fit(blank, seeds)


def test_a_mark_that_slipped_onto_another_word_is_the_likeliest_mistake(real, seeds):
    doc = seeds[0]
    slip = next(token for token in doc if token.is_stop and not token.ent_type_)
    doc.spans["sc"].append(Span(doc, slip.i, slip.i + 1, doc.spans["sc"][0].label_))
    records = [Record(each.text, "") for each in seeds]
    first, *_ = likely_mistakes(records, seeds, cross_validate(real, seeds))
    assert (first.record.text, first.marked.start, first.expected) == (doc.text, slip.idx, None)

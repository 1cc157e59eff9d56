import json
from itertools import combinations
from pathlib import Path

import pytest
import spacy
import torch
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example

import spacy_supercd as supercd
from spacy_supercd.components.decoding import Candidate, nested
from spacy_supercd.components.scoring import score_examples
from spacy_supercd.models import passages
from spacy_supercd.models.encoder import get_transformer
from spacy_supercd.models.span_model import SpanModel

CONFIGS = Path(__file__).parents[2] / "configs"
TEXT = "We had lasagne near Mount Kenya after leaving Stanford University."


def predictions(doc):
    group = doc.spans["sc"]
    scores = [round(score, 3) for score in group.attrs["scores"]]
    return [[s.start, s.end, s.label_, score] for s, score in zip(group, scores, strict=True)]


def test_five_examples_a_label_are_enough(english, sample):
    test = list(supercd.read_docs(sample / "test.jsonl", english))
    assert supercd.evaluate(english, test)["ents_f"] > 0.55


def test_a_saved_pipeline_loads_offline_in_a_fresh_process(english, tmp_path, run):
    english.to_disk(tmp_path / "model")
    code = f"""
import json, spacy
doc = spacy.load("model")({TEXT!r})
print(json.dumps([[span.text, span.label_] for span in doc.ents]))
"""
    done = run("-c", code, cwd=tmp_path, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path / "empty"))
    expected = [[span.text, span.label_] for span in english(TEXT).ents]
    assert json.loads(done.stdout) == expected
    assert len(expected) == 3


def test_entities_are_found_all_through_a_long_document(english):
    text = "The weather stayed dry that week.\n\nWe climbed Mount Kenya on Friday. " * 40
    assert [ent.text for ent in english(text).ents] == ["Mount Kenya"] * 40


def test_bytes_round_trip(tiny, make_tiny, seeds):
    loaded = make_tiny().from_bytes(tiny.to_bytes())
    assert predictions(loaded(seeds[0].text)) == predictions(tiny(seeds[0].text)) != []


def test_settings_can_be_overridden_at_load(tiny, tmp_path, seeds):
    tiny.to_disk(tmp_path)
    config = {"components": {"bsr_span_ner": {"threshold": 0.001, "spans_key": "mine"}}}
    doc = spacy.load(tmp_path, config=config)(seeds[0].text)
    assert list(doc.spans) == ["mine"]
    assert len(doc.spans["mine"]) > len(tiny(seeds[0].text).spans["sc"])


def test_pipe_keeps_order_and_agrees_with_single_calls(tiny, seeds):
    texts = ["", " \n ", *(doc.text for doc in seeds)]
    for text, doc in zip(texts, tiny.pipe(texts, batch_size=7), strict=True):
        assert doc.text == text
        assert list(map(str, doc.ents)) == list(map(str, tiny(text).ents))


def test_scores_survive_a_docbin(tiny, seeds):
    doc = tiny(seeds[0].text)
    (loaded,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(tiny.vocab)
    assert predictions(loaded) == predictions(doc) != []


def test_entities_that_a_doc_already_has_stay(tiny, seeds):
    (found, *_) = tiny(seeds[0].text).ents
    doc = tiny.make_doc(seeds[0].text)
    doc.ents = [Span(doc, found.start, found.start + 1, "EARLIER")]
    assert "EARLIER" in [ent.label_ for ent in tiny(doc).ents]
    assert found.text in [span.text for span in doc.spans["sc"]]


def test_nested_and_wide_spans_are_learnt(make_tiny):
    nlp = make_tiny()
    doc = nlp.make_doc(
        "see the very long and winding report on the state of Oslo and its fjord now"
    )
    doc.spans["sc"] = [Span(doc, 1, 15, "TITLE"), Span(doc, 11, 12, "CITY")]
    supercd.fit(nlp, [doc])
    found = nlp(doc.text)
    assert {(s.start, s.end, s.label_) for s in found.spans["sc"]} == {
        (1, 15, "TITLE"),
        (11, 12, "CITY"),
    }
    assert list(found.ents) == [found.spans["sc"][0]]


@pytest.mark.parametrize("saved_in", ["int8", "bfloat16", "float32"])
def test_a_pipeline_saved_in_one_precision_runs_in_any(make_tiny, tiny, seeds, saved_in):
    expected = [ent.text for ent in tiny(seeds[0].text).ents]
    (first := make_tiny(precision=saved_in).from_bytes(tiny.to_bytes()))("It has run.")
    for precision, dtype in {"int8": "float16", "bfloat16": "bfloat16", "auto": "float16"}.items():
        nlp = make_tiny(precision=precision).from_bytes(first.to_bytes())
        assert [ent.text for ent in nlp(seeds[0].text).ents] == expected != []
        transformer = get_transformer(nlp.get_pipe("bsr_span_ner").model.get_ref("tok2vec"))
        assert transformer.network.dtype == getattr(torch, dtype)


def test_an_unknown_precision_is_refused(make_tiny):
    with pytest.raises(supercd.SupercdError, match="precision must be one of"):
        make_tiny(precision="fp16")


@pytest.mark.parametrize("ending", [". ", " "])
def test_passages_find_each_entity_once_wherever_they_are_cut(english, monkeypatch, ending):
    monkeypatch.setattr(passages, "PASSAGE", 100)
    doc = english(f"Last week we climbed Mount Kenya together{ending}" * 60)
    assert [span.text for span in doc.spans["sc"]] == ["Mount Kenya"] * 60


def test_an_untrained_component_says_so(make_tiny):
    with pytest.raises(supercd.SupercdError, match="untrained"):
        make_tiny()("Hello")


def test_a_long_doc_is_learnt_in_small_batches(make_tiny, seeds, monkeypatch):
    doc, sizes, forward = Doc.from_docs(seeds * 30, exclude=["user_data"]), [], SpanModel.forward
    monkeypatch.setattr(
        SpanModel, "forward", lambda m, x, *a: sizes.append(len(x)) or forward(m, x, *a)
    )
    nlp = make_tiny()
    examples = [Example(nlp.make_doc(doc.text), doc)]
    optimizer = nlp.initialize(lambda: examples)
    sizes.clear()
    assert nlp.update(examples, sgd=optimizer)["bsr_span_ner"] > 0
    assert sum(sizes) == len(doc) > max(sizes)


def test_a_new_label_changes_no_prediction(make_tiny, tiny, seeds):
    nlp = make_tiny().from_bytes(tiny.to_bytes())
    assert nlp.get_pipe("bsr_span_ner").add_label("CITY") == 1
    assert [predictions(nlp(d.text)) for d in seeds] == [predictions(tiny(d.text)) for d in seeds]


@pytest.mark.parametrize("config", ["default", "bsr_paper"])
def test_the_shipped_configs_learn_under_spacy_train(
    config, tiny_starter, tiny_encoder, sample, seeds, tmp_path
):
    from spacy.cli.train import train

    encoder = "components.bsr_span_ner.model.tok2vec"
    overrides = {
        "default": {"paths.starter": tiny_starter},
        "bsr_paper": {
            f"{encoder}.name": tiny_encoder,
            f"{encoder}.layers": 2,
            "training.max_steps": 200,
            "training.batcher.size": 80,
        },
    }[config]
    files = dict.fromkeys(("paths.train", "paths.dev"), str(sample / "seeds.jsonl"))
    train(CONFIGS / f"{config}.cfg", tmp_path, overrides=overrides | files)
    assert supercd.evaluate(spacy.load(tmp_path / "model-best"), seeds)["ents_f"] > 0.7


def test_a_cnn_plugs_in_and_is_trained_too(seeds):
    from spacy.pipeline.tok2vec import DEFAULT_TOK2VEC_MODEL

    nlp = spacy.blank("en")
    model = {"@architectures": "spacy-supercd.BSR.v1", "tok2vec": DEFAULT_TOK2VEC_MODEL}
    nlp.add_pipe("bsr_span_ner", config={"model": model})
    supercd.fit(nlp, seeds)
    assert supercd.evaluate(nlp, seeds)["ents_f"] > 0.8
    again = spacy.blank("en")
    again.add_pipe("bsr_span_ner", config={"model": model})
    supercd.fit(again, seeds)
    assert predictions(again(seeds[0].text)) == predictions(nlp(seeds[0].text))


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(1, 4), st.floats(0, 1))))
def test_decoded_spans_nest_and_come_best_first(rows):
    kept = nested(Candidate(start, start + width, "A", score) for start, width, score in rows)
    assert [each.score for each in kept[:1]] == sorted(score for *_, score in rows)[-1:]
    for first, second in combinations(kept, 2):
        a, b = set(range(first.start, first.end)), set(range(second.start, second.end))
        assert first.score >= second.score
        assert a <= b or b <= a or a.isdisjoint(b)


def test_scoring_ignores_labels_that_a_text_was_not_annotated_for(blank):
    words = ["Oslo", "Ibsen", "Bergen"]
    predicted = Doc(blank.vocab, words=words, ents=["B-LOC", "B-PER", "B-LOC"])
    reference = Doc(blank.vocab, words=words)
    reference.spans["sc"] = [Span(reference, 0, 1, "LOC")]
    reference.spans["sc"].attrs["labels"] = ["LOC"]
    scores = score_examples([Example(predicted, reference)])
    assert (scores["ents_p"], scores["ents_r"]) == (pytest.approx(0.5), pytest.approx(1))

"""Beside other components, and in each way that spaCy runs a pipeline."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from spacy import displacy
from spacy.training import Example

import spacy_supercd as supercd


def entities(docs):
    return [[[ent.text, ent.label_] for ent in doc.ents] for doc in docs]


@pytest.fixture
def texts(seeds):
    return ["", " \n ", *(doc.text for doc in seeds)]


def test_two_instances_keep_their_own_labels(make_tiny, tiny_starter, seeds, tmp_path):
    nlp = make_tiny()
    nlp.add_pipe(
        "bsr_span_ner", "food", config={"model": {"starter": tiny_starter}, "spans_key": "food"}
    )
    supercd.fit(nlp, supercd.keep_labels(seeds, ["SCHOOL"]), component="bsr_span_ner")
    supercd.fit(nlp, supercd.keep_labels(seeds, ["DISH"]), component="food", tune_encoder=True)
    nlp.to_disk(tmp_path)
    docs = list(spacy.load(tmp_path).pipe(doc.text for doc in seeds))
    labels = {key: {span.label_ for d in docs for span in d.spans[key]} for key in ("sc", "food")}
    assert labels == {"sc": {"SCHOOL"}, "food": {"DISH"}}
    assert {ent.label_ for doc in docs for ent in doc.ents} == {"SCHOOL", "DISH"}


@pytest.mark.parametrize("ours_first", [True, False])
@pytest.mark.parametrize("other", ["ner", "entity_ruler"])
def test_the_entities_of_another_component_survive(other, ours_first, tiny, seeds):
    nlp, text = spacy.blank("en"), f"{seeds[0].text} Zoe"
    pipe = nlp.add_pipe(other)
    if other == "ner":
        example = Example.from_dict(
            nlp.make_doc(text), {"entities": [(len(text) - 3, len(text), "WHO")]}
        )
        optimizer = nlp.initialize(lambda: [example])
        for _ in range(30):
            nlp.update([example], sgd=optimizer)
    else:
        pipe.add_patterns([{"label": "WHO", "pattern": "Zoe"}])
    nlp.add_pipe("bsr_span_ner", source=tiny, first=ours_first or None)
    (ours,) = entities([tiny(seeds[0].text)])
    assert entities([nlp(text)]) == [[*ours, ["Zoe", "WHO"]]]
    assert ours


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_several_processes(method, tiny, tiny_starter, texts, run, tmp_path):
    tiny.to_disk(tmp_path / "model")
    (tmp_path / "script.py").write_text(f"""
import json, multiprocessing, spacy
if __name__ == "__main__":
    multiprocessing.set_start_method({method!r})
    nlp = spacy.load("model")
    nlp.add_pipe("superposition_retriever", config={{"starter": {tiny_starter!r}}})
    list(nlp.pipe({texts!r} * 20)), nlp("So that every thread pool is running.")
    docs = list(nlp.pipe({texts!r} * 2, n_process=2, batch_size=17))
    assert all(len(d.spans["sc"].attrs["scores"]) == len(d.spans["sc"]) for d in docs)
    print(json.dumps([[[ent.text, ent.label_] for ent in doc.ents] for doc in docs]))
""")
    done = run("script.py", cwd=tmp_path, OMP_NUM_THREADS="2")
    assert json.loads(done.stdout) == entities(tiny.pipe(texts * 2))


def test_several_threads_from_the_first_call(make_tiny, tiny, texts):
    nlp = make_tiny().from_bytes(tiny.to_bytes())
    with ThreadPoolExecutor(4) as pool:
        assert entities(pool.map(nlp, texts * 4)) == entities(tiny.pipe(texts * 4))


def test_a_memory_zone_frees_the_words(make_tiny, tiny, tiny_starter, texts):
    nlp = make_tiny().from_bytes(tiny.to_bytes())
    nlp.add_pipe("superposition_retriever", config={"starter": tiny_starter})
    for _ in range(2):
        with nlp.memory_zone():
            assert entities(nlp.pipe([*texts, "Xylophonist"]))[:-1] == entities(tiny.pipe(texts))
        assert "Xylophonist" not in nlp.vocab.strings


@pytest.mark.parametrize("style", ["ent", "span"])
def test_displacy(style, tiny, seeds):
    doc = tiny(seeds[0].text)
    assert doc.ents[0].label_ in displacy.render(doc, style=style)


def test_texts_with_no_words(tiny):
    for doc in (*tiny.pipe(["", " ", "\n\n\t"]), tiny(""), tiny(" " * 5000)):
        assert doc.ents == ()
        assert list(doc.spans["sc"]) == doc.spans["sc"].attrs["scores"] == []
    assert list(tiny.pipe([])) == []


def test_the_encoder_serves_another_component(tiny_encoder, seeds, tmp_path):
    nlp, model = spacy.blank("en"), {"@architectures": "spacy-supercd.Encoder.v1"}
    nlp.add_pipe("tok2vec", config={"model": model | {"name": tiny_encoder}})
    nlp.initialize()
    nlp.to_disk(tmp_path)
    assert (spacy.load(tmp_path)(seeds[0].text).tensor == nlp(seeds[0].text).tensor).all()


def test_a_loaded_pipeline_refits_from_the_starter_that_its_config_names(tiny, seeds, tmp_path):
    tiny.to_disk(tmp_path)
    nlp = spacy.load(tmp_path, config={"components.bsr_span_ner.model.starter": "moved"})
    with pytest.raises(supercd.SupercdError, match="moved: not a folder"):
        supercd.fit(nlp, seeds)


def test_rounded_weights_never_reach_another_pipeline(make_tiny, tiny, seeds):
    def vectors(nlp):
        return nlp.get_pipe("bsr_span_ner").model.get_ref("tok2vec").predict(seeds[:1])[0]

    rounded = make_tiny(precision="float32").from_bytes(tiny.to_bytes())
    supercd.fit(exact := make_tiny(precision="float32"), seeds[:1])
    assert 0 < abs(vectors(exact) - vectors(rounded)).max() < 0.05

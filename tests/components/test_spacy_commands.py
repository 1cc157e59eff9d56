"""spaCy's own commands, and the ways in which a config can set a component up."""

import json
from pathlib import Path

import pytest
import spacy
from confection import Config
from spacy.cli import app
from spacy.tokens import DocBin
from spacy.util import filter_spans, load_config
from typer.testing import CliRunner

import spacy_supercd as supercd

DEFAULT = Path(__file__).parents[2] / "configs/default.cfg"
NER = "bsr_span_ner"


def spacy_command(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def entities(nlp, docs):
    return [[(ent.text, ent.label_) for ent in nlp(doc.text).ents] for doc in docs]


@pytest.fixture(scope="module")
def saved(tiny, tmp_path_factory):
    tiny.to_disk(folder := tmp_path_factory.mktemp("saved"))
    return folder


@pytest.fixture
def corpus(seeds, tmp_path):
    for doc in seeds:
        doc.set_ents(filter_spans(doc.spans["sc"]))
    DocBin(docs=seeds).to_disk(tmp_path / "seeds.spacy")
    return tmp_path / "seeds.spacy"


@pytest.fixture
def train(tmp_path, corpus):
    """`spacy train` on the default config, with other components."""

    def train(components, *, data=corpus, **training):
        config = load_config(DEFAULT)
        config["nlp"]["pipeline"], config["components"] = list(components), components
        config["training"] |= {"max_steps": 60, "eval_frequency": 60} | training
        config["training"]["optimizer"]["learn_rate"] = 0.002
        Config(config).to_disk(tmp_path / "config.cfg", interpolate=False)
        paths = ["--paths.train", data, "--paths.dev", data]
        spacy_command("train", tmp_path / "config.cfg", "--output", tmp_path / "out", *paths)
        return spacy.load(tmp_path / "out/model-last")

    return train


def test_evaluate(saved, corpus, tiny, seeds, tmp_path):
    assert "NER F" in spacy_command("evaluate", saved, corpus, "--output", tmp_path / "scores.json")
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert scores["ents_f"] == supercd.evaluate(tiny, seeds)["ents_f"] > 0.5
    assert scores["spans_sc_f"] > 0.5


def test_find_threshold(saved, corpus):
    from spacy.cli.find_threshold import find_threshold

    best, f1, by_threshold = find_threshold(
        saved, corpus, NER, "threshold", "ents_f", n_trials=5, silent=True
    )
    assert 0 < best < 1
    assert by_threshold[1.0] < f1


def test_package(saved, tmp_path, tiny, seeds):
    spacy_command("package", saved, tmp_path, "--name", "mine", "--build", "none")
    (folder,) = tmp_path.glob("en_mine-*")
    requirements = json.loads((folder / "meta.json").read_text())["requirements"]
    assert any(each.replace("_", "-").startswith("spacy-supercd") for each in requirements)
    (inner,) = folder.glob("en_mine/en_mine-*")
    assert entities(spacy.load(inner), seeds) == entities(tiny, seeds)


def test_fill_config_loads_no_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_supercd.models.starter.Starter.__init__", None)
    names = [NER, "superposition_retriever"]
    base = {
        "nlp": {"lang": "en", "pipeline": names},
        "components": {n: {"factory": n} for n in names},
    }
    Config(base).to_disk(tmp_path / "base.cfg")
    spacy_command("init", "fill-config", tmp_path / "base.cfg", tmp_path / "full.cfg")
    assert load_config(tmp_path / "full.cfg")["components"][NER]["threshold"] == 0.5


@pytest.mark.parametrize("sourced", [True, False])
def test_assemble(sourced, saved, tiny, tiny_starter, seeds, tmp_path):
    fresh = {
        "factory": NER,
        "model": {"@architectures": "spacy-supercd.StarterBSR.v1", "starter": tiny_starter},
    }
    components = {
        NER: {"source": str(saved)} if sourced else fresh,
        "retriever": {"factory": "superposition_retriever", "starter": tiny_starter},
    }
    config = {"nlp": {"lang": "en", "pipeline": list(components)}, "components": components}
    config["initialize"] = {"components": {NER: {"labels": ["CITY"]}}}
    Config(config).to_disk(tmp_path / "config.cfg")
    spacy_command("assemble", tmp_path / "config.cfg", tmp_path / "out")
    nlp = spacy.load(tmp_path / "out")
    assert {"sc", "concepts"} == set(nlp(seeds[0].text).spans)
    assert nlp.get_pipe(NER).labels == (tiny.get_pipe(NER).labels if sourced else ("CITY",))
    assert not sourced or entities(nlp, seeds) == entities(tiny, seeds)


def test_a_sourced_component_learns_a_new_label(train, saved, sample, seeds, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "old.jsonl").write_bytes((sample / "seeds.jsonl").read_bytes())
    (data / "new.txt").write_text("The ferry leaves on [Monday](DAY).\nCall me by [Friday](DAY).")
    nlp = train({"renamed": {"source": str(saved), "component": NER}}, data=data)
    assert [ent.label_ for ent in nlp("The ferry leaves on Monday.").ents] == ["DAY"]
    assert supercd.evaluate(nlp, seeds)["ents_f"] > 0.8


def test_a_frozen_component_annotates_for_another_and_stays_as_it_is(train, saved, tiny, seeds):
    seen = []

    @spacy.Language.factory("spy")
    class Spy(spacy.pipeline.Pipe):
        def __init__(self, nlp, name):
            self.name = name

        def __call__(self, doc):
            seen.append(len(doc.ents))
            return doc

    components = {NER: {"source": str(saved)}, "spy": {"factory": "spy"}, "ner": {"factory": "ner"}}
    options = {"frozen_components": [NER], "annotating_components": [NER, "spy"]}
    nlp = train(components, max_steps=4, eval_frequency=4, **options)
    assert len(seen) > 4 * len(seeds) / 2 and all(seen[:3])
    nlp.remove_pipe("ner")
    assert entities(nlp, seeds) == entities(tiny, seeds)


@pytest.mark.parametrize("shared", ["transformer", "tok2vec"])
def test_it_listens_to_a_shared_encoder(shared, train, tiny_encoder, seeds):
    upstream, listener = {
        "tok2vec": ({}, {"@architectures": "spacy.Tok2VecListener.v1", "width": 96}),
        "transformer": (
            {
                "model": {
                    "@architectures": "spacy-transformers.TransformerModel.v3",
                    "name": tiny_encoder,
                }
            },
            {
                "@architectures": "spacy-transformers.TransformerListener.v1",
                "pooling": {"@layers": "reduce_mean.v1"},
            },
        ),
    }[shared]
    model = {"@architectures": "spacy-supercd.BSR.v1", "tok2vec": listener}
    components = {shared: {"factory": shared, **upstream}, NER: {"factory": NER, "model": model}}
    nlp = train(components, max_steps=80, eval_frequency=80)
    assert supercd.evaluate(nlp, seeds)["ents_f"] > 0.7
    assert [doc.ents for doc in nlp.pipe(["", " "])] == [(), ()]
    with pytest.raises(supercd.SupercdError, match="needs `spacy train`"):
        supercd.fit(nlp, seeds)


def test_a_custom_spans_key_is_trained_and_scored(train, tiny_starter, seeds):
    model = {"@architectures": "spacy-supercd.StarterBSR.v1", "starter": tiny_starter}
    nlp = train({NER: {"factory": NER, "spans_key": "mine", "model": model}})
    assert list(nlp(seeds[0].text).spans) == ["mine"]
    assert nlp.meta["performance"]["ents_f"] > 0.7

"""What each format version stored. The folders beside this file must never change."""

import json
import pickle
import shutil
from pathlib import Path

import pytest
import spacy
import torch

import spacy_supercd as supercd
from spacy_supercd.annotation.doccano.links import Links
from spacy_supercd.project import asking, learning
from spacy_supercd.project.folder import Project
from spacy_supercd.util import read_model


@pytest.fixture(params=["1"])
def stored(request, tmp_path, monkeypatch):
    """A project with a round and two models, and the tiny starter and encoder that it names."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / request.param, tmp_path / "copy"))
    return json.loads(Path("expected.json").read_bytes())


def entities(nlp, texts):
    return {text: [[ent.text, ent.label_] for ent in nlp(text).ents] for text in texts}


def test_rounds_open_whole(stored):
    records = Project(Path()).ledger().train
    found = {each.text: [[s.start, s.end, s.label] for s in each.spans] for each in records}
    assert found == stored["annotations"]
    (link,) = read_model(Path("rounds/doccano.json"), Links).projects
    assert (link.labels, link.texts["1-key"].seen) == ({1: "DISH"}, [(0, 4, 1)])


def test_pipelines_open_and_roll_back(stored):
    shutil.rmtree("encoder")
    assert entities(spacy.load("training/model"), stored["model 2"]) == stored["model 2"]
    learning.rollback(Project(Path()), 1)
    assert entities(spacy.load("training/model"), stored["model 1"]) == stored["model 1"]


def test_starters_open(stored):
    nlp, project = spacy.blank("en"), Project(Path())
    nlp.add_pipe("bsr_span_ner", config={"model": {"starter": "starter"}})
    supercd.fit(nlp, docs := project.examples())
    assert supercd.evaluate(nlp, docs)["ents_f"] > 0.7


@pytest.mark.parametrize(
    ("name", "opener"),
    [
        ("rounds/001/texts.jsonl", lambda: Project(Path()).ledger()),
        ("rounds/decisions.json", lambda: Project(Path()).ledger()),
        ("starter/starter.json", lambda: Project(Path()).pipelines.starter),
        ("training/model/bsr_span_ner/cfg", lambda: spacy.load("training/model")),
        ("training/history/001/model.json", lambda: Project(Path()).models.history()),
    ],
)
def test_a_newer_format_is_refused(stored, name, opener):
    content = Path(name).read_text("utf-8").replace('"format": 1', '"format":1')
    Path(name).write_text(content.replace('"format":1', '"novel":0,"format":99', 1), "utf-8")
    with pytest.raises(supercd.SupercdError, match="format 99, from a newer spacy-supercd"):
        opener()


def test_nothing_is_unpickled(stored, monkeypatch):
    asking.index(Project(Path()))
    for module, name in [
        (pickle, "load"),
        (pickle, "loads"),
        (pickle, "Unpickler"),
        (torch, "load"),
    ]:
        monkeypatch.setattr(module, name, lambda *_, **__: pytest.fail("it unpickles"))
    assert "Round 2 has" in asking.retrieve(Project(Path()))

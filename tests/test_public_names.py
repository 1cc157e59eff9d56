import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def test_the_readme_example_runs_as_written(tmp_path, sample, blank, monkeypatch, capsys):
    import spacy_supercd as supercd

    code = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1]
    shutil.copy(sample / "seeds.jsonl", tmp_path / "seed.jsonl")
    pool = [doc.text for doc in supercd.read_docs(sample / "texts.jsonl", blank)][:150]
    monkeypatch.chdir(tmp_path)
    names = {"pool": pool}
    exec(code, names)

    doc = names["doc"]
    assert [(ent.text, ent.label_) for ent in doc.ents] == [("Inderkum High School", "SCHOOL")]
    assert doc.spans["sc"][0] == doc.ents[0]
    assert all(0 < score <= 1 for score in doc.spans["sc"].attrs["scores"])
    printed = capsys.readouterr().out.splitlines()
    assert len(printed) == 30
    assert any(re.search(r"SCHOOL: .+ but not .+", line) for line in printed)
    assert names["pick"].text == pool[names["pick"].index]


def test_components_are_found_with_no_import_and_cost_nothing_unused(run):
    code = """
import sys, spacy
nlp = spacy.blank("en")
assert not {"faiss", "doccano_client", "spacy_supercd.models"} & set(sys.modules)
nlp.add_pipe("bsr_span_ner")
nlp.add_pipe("superposition_retriever")
print(nlp.pipe_names)
"""
    assert "superposition_retriever" in run("-c", code, HF_HUB_OFFLINE="1").stdout


LAYERS = [
    {"cli"},
    {"project"},
    {"report"},
    {"annotation", "training"},
    {"components"},
    {"retrieval"},
    {"models"},
    {"taxonomy", "corpus"},
]


@pytest.mark.parametrize("level", range(1, len(LAYERS)))
def test_imports_point_one_way(level):
    for name in LAYERS[level]:
        above = set().union(*LAYERS[: level + 1]) - {name}
        paths = list((ROOT / "spacy_supercd" / name).rglob("*.py"))
        assert paths
        for path in paths:
            imported = re.findall(r"from \.\.+(\w+)", path.read_text("utf-8"))
            assert above.isdisjoint(imported), path

import csv
import json

import pytest
import spacy
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_supercd import SupercdError, shards
from spacy_supercd.cli import app
from spacy_supercd.corpus.tables import Columns
from spacy_supercd.project import learning
from spacy_supercd.project.folder import Project
from spacy_supercd.project.predicting import predict


@pytest.fixture
def rows(seeds, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "TEXTS", 4)
    rows = {f"d{n}": doc.text for n, doc in enumerate(seeds)} | {"empty": "", "emoji": "😀\nno"}
    with open(tmp_path / "in.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *rows.items()])
    return rows


def run(nlp, source, name, nested=False):
    predict(nlp, [source], source.with_name(name), Columns(), nested=nested, ray=None)
    return source.with_name(name)


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_every_row_comes_back_in_each_format(tiny, rows, tmp_path):
    source = tmp_path / "in.csv"
    expected = {key: [(e.text, e.label_) for e in tiny(text).ents] for key, text in rows.items()}
    assert any(expected.values())

    lines = map(json.loads, run(tiny, source, "out.jsonl").read_text().splitlines())
    found = {
        line["id"]: [(line["text"][s["start"] : s["end"]], s["label"]) for s in line["spans"]]
        for line in lines
    }
    assert list(found.items()) == list(expected.items())

    found = {}
    for row in read_csv(run(tiny, source, "out.csv")):
        own = found.setdefault(row["id"], [])
        if row["label"]:
            own.append((rows[row["id"]][int(row["start"]) : int(row["end"])], row["label"]))
            assert 0.5 <= float(row["score"]) <= 1
    assert found == expected

    docs = [*DocBin().from_disk(run(tiny, source, "out.spacy")).get_docs(spacy.blank("en").vocab)]
    assert [doc.text for doc in docs] == list(rows.values())
    assert [[(e.text, e.label_) for e in doc.ents] for doc in docs] == list(expected.values())
    assert [doc.user_data["places"][0]["id"] for doc in docs] == list(rows)
    assert all(len(doc.spans["sc"].attrs["scores"]) == len(doc.spans["sc"]) for doc in docs)


def test_offsets_count_through_a_text_file(tiny, seeds, tmp_path):
    (source := tmp_path / "in.txt").write_text(text := "\n\n ".join(doc.text for doc in seeds))
    found = [row for row in read_csv(run(tiny, source, "out.csv")) if row["label"]]
    assert len(found) > 5
    assert all(text[int(row["start"]) : int(row["end"])] == row["text"] for row in found)


def test_offsets_hold_in_a_cell_as_other_programs_read_it(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "CITY", "pattern": "Oslo"}])
    (source := tmp_path / "in.csv").write_bytes(b'id,text\r\n1,"Hi,\r\n\r\nOslo"\r\n2,  Oslo\r\n')
    cells = {row["id"]: row["text"] for row in read_csv(source)}
    found = read_csv(run(nlp, source, "out.csv"))
    assert [cells[r["id"]][int(r["start"]) : int(r["end"])] for r in found] == ["Oslo", "Oslo"]


def test_any_pipeline_will_do_and_no_cell_is_a_formula(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "USER", "pattern": "@anna"}])
    lines = [{"id": "=1+1", "text": "hi @anna"}, {"id": -5, "text": None}]
    (source := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    found = [(row["id"], row["text"], row["score"]) for row in read_csv(run(nlp, source, "o.csv"))]
    assert found == [("'=1+1", "'@anna", ""), ("-5", "", "")]


def test_it_says_when_rows_have_no_id(tiny, tmp_path):
    (source := tmp_path / "in.csv").write_text("Post ID,text\n0001,Oslo")
    for column in ("", "post id"):
        said = predict(
            tiny, [source], tmp_path / "o.csv", Columns(id=column), nested=False, ray=None
        )
        assert ("--id-column" in said) == (not column)


def test_the_vocab_does_not_grow(tiny, tmp_path):
    (source := tmp_path / "in.txt").write_text("Zanzibarquux is new.")
    run(tiny, source, "out.jsonl")
    assert "Zanzibarquux" not in tiny.vocab.strings


def test_bad_input_is_refused_before_anything_is_written(tiny, tmp_path):
    (source := tmp_path / "in.jsonl").write_text('{"text": "fine"}\n{"text": broken}')
    (tmp_path / "out.csv").write_text("earlier")
    for name, cause in {"out.csv": "line 2", "out.xlsx": "must end", "in.jsonl": "among"}.items():
        with pytest.raises(SupercdError, match=cause):
            run(tiny, source, name)
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_the_command_uses_the_projects_pipeline_or_a_named_one(folder, monkeypatch):
    learning.train(Project(folder))
    monkeypatch.chdir(folder)
    for options in (["own.jsonl"], ["named.jsonl", "--model", "training/model"]):
        assert (
            "Wrote 40 texts"
            in CliRunner().invoke(app, ["predict", "assets/texts", *options]).output
        )
    assert (folder / "own.jsonl").read_text() == (folder / "named.jsonl").read_text()
    refused = CliRunner().invoke(
        app, ["predict", "assets/texts", "assets/seeds.jsonl", *options[1:]]
    )
    assert "the project reads" in str(refused.exception)

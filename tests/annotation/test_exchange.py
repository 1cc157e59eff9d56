import json

import pytest

from spacy_supercd import SupercdError
from spacy_supercd.annotation.decisions import Decisions
from spacy_supercd.annotation.doccano.exchange import Export, write_import
from spacy_supercd.corpus.doccano import SKIP


@pytest.fixture
def rows(rounds, tmp_path):
    labels = write_import(tmp_path / "round.jsonl", rounds(), ["CITY", "DISH"], Decisions())
    assert [label["text"] for label in json.loads(labels.read_bytes())] == ["CITY", "DISH", SKIP]
    return [json.loads(line) for line in (tmp_path / "round.jsonl").read_bytes().splitlines()]


@pytest.fixture
def pull_file(rounds, tmp_path):
    def pull_file(*rows):
        lines = (json.dumps({"id": 1, **row, "Comments": []}, ensure_ascii=False) for row in rows)
        (tmp_path / "all.jsonl").write_text("\n".join(lines), "utf-8")
        Export(tmp_path / "all.jsonl").collect(rounds(), [])

    return pull_file


def test_texts_go_out_and_come_back_in_doccanos_offsets(rows, pull_file, answers, rounds):
    emoji, _, empty = rows
    assert emoji["label"] == [[8, 13, "CITY"]]
    pull_file(emoji | {"label": [[19, 25, "DISH"]]}, empty | {"label": [[0, 1, SKIP]]})
    assert answers() == [[("Ramen", "DISH")], "pending", "skipped"]
    assert rounds()[0].tasks[0].answer.annotated_for == ["DISH"]  # CITY may have been deleted


def test_what_is_unclear_stays_pending(rows, pull_file, answers, caplog):
    pull_file(rows[0], rows[0] | {"label": []}, rows[1] | {"text": "Edited"})
    assert answers() == ["pending"] * 3
    assert "annotators disagree" in caplog.text
    assert "line 3: not pulled, as its text was edited" in caplog.text
    with pytest.raises(SupercdError, match="has no text that"):
        pull_file({"text": "Another project's", "label": []})

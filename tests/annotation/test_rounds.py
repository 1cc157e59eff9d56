import io
import os

import pytest
from spacy.tokens import Span

from spacy_supercd import SupercdError
from spacy_supercd.annotation.decisions import Decisions
from spacy_supercd.annotation.replay import Replay
from spacy_supercd.annotation.rounds import Round
from spacy_supercd.annotation.terminal import Terminal
from spacy_supercd.corpus.records import CharSpan


@pytest.fixture
def type_in(rounds, blank, monkeypatch):
    def type_in(*lines):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        Terminal(blank.make_doc, Decisions()).collect(rounds(), ["CITY", "CLUB", "DISH"])

    return type_in


def test_rounds_number_themselves(rounds, tmp_path):
    assert Round.start(tmp_path, []).number == 2


def test_a_failed_write_leaves_the_round_whole(rounds, monkeypatch):
    (first,) = rounds()
    first.tasks[0].status = "skipped"

    def disk_full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError):
        first.save()
    assert len(rounds()[0].pending) == 3


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"end":19', '"end":99', "does not lie within"),
        ('"format":1,"text":"O', '"format":2,"text":"O', "format"),
    ],
)
def test_a_damaged_round_names_its_line(rounds, old, new, cause):
    path = rounds()[0].path
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(SupercdError, match=rf"texts\.jsonl, line 2: .*{cause}"):
        rounds()


def test_the_terminal_edits_skips_and_saves_each_answer(type_in, answers, rounds):
    type_in("6 d", "", "s")  # and then the input ends
    assert answers() == [[("Paris", "CITY"), ("Ramen", "DISH")], "skipped", "pending"]
    assert rounds()[0].tasks[0].answer.annotated_for == ["CITY", "CLUB", "DISH"]
    type_in("1-2 club", "+2 dish", "")
    assert answers()[2] == [("Nothing here", "CLUB"), ("here", "DISH")]


def test_undo_reopens_the_last_text_and_keeps_its_history(type_in, answers, rounds):
    type_in("", "u", "x 4", "", "s", "u", "q")
    assert answers() == [[], "pending", "pending"]
    assert len(rounds()[0].tasks[0].answers) == 2


def test_a_mistyped_command_changes_nothing(type_in, answers, capsys):
    type_in("99 dish", "1 c", "what", "")
    assert answers()[0] == [("Paris", "CITY")]
    output = capsys.readouterr().out
    assert "The words go from 1 to 6." in output
    assert "Name one of the labels: CITY, CLUB\n" in output


def test_replay_finds_a_sentence_in_its_document_and_keeps_to_the_labels(blank):
    doc = blank("Oslo is far. Ibsen left Rome.")
    doc.spans["sc"] = [Span(doc, 0, 1, "CITY"), Span(doc, 4, 5, "PER"), Span(doc, 6, 7, "CITY")]
    answer = Replay([doc]).answer("Ibsen left Rome.", ["CITY"])
    assert (answer.spans, answer.annotated_for) == ([CharSpan(11, 15, "CITY")], ["CITY"])

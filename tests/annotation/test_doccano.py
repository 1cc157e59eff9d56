import json
import stat

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spacy_supercd import SupercdError
from spacy_supercd.annotation.decisions import Change, Decisions
from spacy_supercd.annotation.doccano.client import Client
from spacy_supercd.annotation.doccano.looks import guideline
from spacy_supercd.annotation.doccano.remote import Remote
from spacy_supercd.annotation.doccano.server import LocalServer
from spacy_supercd.annotation.rounds import Round, Task
from spacy_supercd.corpus.doccano import SKIP
from spacy_supercd.corpus.records import CharSpan

LABELS = ["CITY", "DISH"]


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("a 😀é\u0301\r\n\t𠮷\u2028\ufeff", max_size=12), st.data())
def test_offsets_survive_a_push_and_a_pull(admin, push, pull, rounds, tmp_path, middle, data):
    text = f"😀{middle}a"
    solid = st.sampled_from([at for at, character in enumerate(text) if not character.isspace()])
    pairs = data.draw(st.lists(st.tuples(solid, solid).map(sorted), min_size=1, max_size=3))
    spans = sorted({CharSpan(first, last + 1, "CITY") for first, last in pairs})
    Round.start(tmp_path, [Task(text=text, reason="", suggestions=spans)])
    remote = push()
    admin.post(f"{remote.path}/examples/{remote.examples()[-1]['id']}/states")
    pull()
    assert rounds()[-1].tasks[0].answer.spans == spans


def test_only_confirmed_texts_come_back_with_their_corrections(examples, colleague, pull, answers):
    emoji, cities, empty = examples
    assert emoji["meta"]["why"] == "CITY: why"
    assert [(s["start_offset"], s["end_offset"]) for s in colleague.spans(emoji)] == [(8, 13)]
    colleague.mark(emoji, (7, 14, "CITY"), (20, 25, "DISH"))  # a sloppy drag takes the spaces
    colleague.toggle(emoji)
    colleague.toggle(empty)
    pull()
    assert answers() == [[("Paris", "CITY"), ("Ramen", "DISH")], "pending", []]

    colleague.toggle(cities)
    colleague.mark(emoji, (20, 25, "DISH"))
    colleague.toggle(empty)
    pull()
    assert answers() == [[("Ramen", "DISH")], [("Oslo", "CITY"), ("Rome", "CITY")], "pending"]


def test_pushing_again_adds_nothing_and_restores_no_deleted_suggestion(examples, colleague, push):
    colleague.mark(examples[1])
    push()
    assert [len(colleague.spans(example)) for example in colleague.examples()] == [1, 0, 0]


def test_a_text_keeps_the_labels_that_it_was_pushed_with(examples, colleague, push, pull, rounds):
    push([*LABELS, "LATER"])
    colleague.toggle(examples[2])
    pull()
    assert "LATER" in colleague.labels()
    assert rounds()[0].tasks[2].answer.annotated_for == LABELS


def test_a_deleted_label_loses_nothing_and_makes_no_negatives(
    examples, colleague, pull, push, answers, rounds
):
    colleague.mark(examples[0], (8, 13, "CITY"), (20, 25, "DISH"))
    colleague.toggle(examples[0])
    pull()
    colleague.toggle(examples[2])
    colleague.as_admin("DELETE", f"/span-types/{colleague.labels()['DISH']}")
    push()  # which makes a new DISH
    pull()
    assert answers() == [[("Paris", "CITY"), ("Ramen", "DISH")], "pending", []]
    assert rounds()[0].tasks[2].answer.annotated_for == ["CITY"]


def test_a_new_name_travels_both_ways(examples, colleague, push, pull, rounds, tmp_path):
    colleague.toggle(examples[0])
    pull()
    ids = colleague.labels()
    colleague.as_admin("PATCH", f"/span-types/{ids['CITY']}", text="TOWN")
    colleague.toggle(examples[1])
    pull()
    decisions = Decisions.load(tmp_path)
    first, second, _ = (record for _, record in rounds()[0].records(decisions))
    assert {span.label for span in first.spans + second.spans} == {"TOWN"}
    assert first.labels == second.labels == ["DISH", "TOWN"]

    decisions.add(Change(action="rename", label="DISH", to="MEAL"))
    decisions.save(tmp_path)
    push(["MEAL", "TOWN"])
    assert colleague.labels() == {"TOWN": ids["CITY"], "MEAL": ids["DISH"], SKIP: ids[SKIP]}


def test_a_skipped_text_is_no_negative_and_we_know_who_confirmed(
    examples, colleague, pull, answers, rounds
):
    colleague.mark(examples[2], (0, 7, SKIP))
    colleague.toggle(examples[2])
    colleague.toggle(examples[0])
    pull()
    assert answers() == [[("Paris", "CITY")], "pending", "skipped"]
    assert rounds()[0].tasks[0].answer.by == "second"
    colleague.as_admin("DELETE", f"/span-types/{colleague.labels()[SKIP]}")
    pull()
    assert answers()[2] == "skipped"


def test_a_name_that_passes_to_another_label_is_refused(examples, colleague, pull, tmp_path):
    colleague.as_admin("PATCH", f"/span-types/{colleague.labels()['CITY']}", text="TOWN")
    colleague.as_admin("POST", "/span-types", text="CITY")
    with pytest.raises(SupercdError, match="was another label's name"):
        pull()
    assert Decisions.load(tmp_path).changes == []


def test_the_guideline_keeps_text_as_text_and_yields_to_an_edit(admin, push, colleague, tmp_path):
    remote, written = push(), guideline("Be *brief*.", {}, {"A_B": ["<b>[x](y)"]})
    assert r"**A\_B** Such as\: \<b\>\[x\]\(y\)" in written
    remote.write_guideline("old")
    remote.write_guideline(written)
    remote.save()
    project = admin.get(remote.path)
    assert (project["guideline"], project["collaborative_annotation"]) == (written, True)
    admin.patch(remote.path, guideline="theirs", resourcetype=project["resourcetype"])
    Remote.find(admin, tmp_path).write_guideline("newer")
    assert admin.get(remote.path)["guideline"] == "theirs"


def test_a_later_label_outlives_its_deletion_and_can_be_marked_anew(
    examples, colleague, push, pull, answers
):
    colleague.as_admin("POST", "/span-types", text="LATER")
    colleague.mark(examples[2], (0, 7, "LATER"))
    colleague.toggle(examples[2])
    pull()
    colleague.as_admin("DELETE", f"/span-types/{colleague.labels()['LATER']}")
    pull()
    assert answers()[2] == [("Nothing", "LATER")]
    push([*LABELS, "LATER"])
    colleague.mark(examples[2], (0, 12, "LATER"))
    pull()
    assert answers()[2] == [("Nothing here", "LATER")]


def test_a_text_edited_or_deleted_on_the_server_does_no_harm(
    examples, colleague, pull, answers, caplog
):
    colleague.toggle(examples[0])
    pull()
    colleague.as_admin("DELETE", f"/examples/{examples[0]['id']}")
    colleague.as_admin("PATCH", f"/examples/{examples[1]['id']}", text="In Oslo <b>or</b> Rome")
    colleague.toggle(examples[1])
    pull()
    assert answers() == [[("Paris", "CITY")], "pending", "pending"]
    assert "its text was edited" in caplog.text


@pytest.mark.parametrize("setting", [{"collaborative_annotation": False}, {"grapheme_mode": True}])
def test_a_project_that_hides_or_shifts_annotations_is_refused(examples, colleague, pull, setting):
    colleague.as_admin("PATCH", "", **setting, resourcetype="SequenceLabelingProject")
    with pytest.raises(SupercdError, match="turn sharing"):
        pull()


def test_connection_problems_are_plain_and_hold_no_password(admin, free_port, monkeypatch):
    monkeypatch.setenv("DOCCANO_USERNAME", "admin")
    monkeypatch.setenv("DOCCANO_PASSWORD", "not-the-password")
    for url, cause in {
        admin.url: "refused logging in as admin: 400",
        f"{admin.url}/projects": "did not answer as Doccano's API",
        f"http://127.0.0.1:{free_port()}": "No answer",
    }.items():
        with pytest.raises(SupercdError, match=cause) as caught:
            Client.connect(url)
        assert "not-the-password" not in str(caught.value)


def test_the_local_password_goes_to_no_other_server(admin, monkeypatch):
    monkeypatch.delenv("DOCCANO_PASSWORD", raising=False)
    with pytest.raises(SupercdError, match="Set DOCCANO_USERNAME"):
        Client.connect(admin.url)


def test_the_server_keeps_its_secrets_and_runs_once(doccano_server, free_port):
    assert stat.S_IMODE(doccano_server.login_file.stat().st_mode) == 0o600
    password = json.loads(doccano_server.login_file.read_bytes())["password"]
    assert password not in (doccano_server.data / "server.log").read_text()
    with pytest.raises(SupercdError, match="running already"), LocalServer().running(free_port()):
        pass


def test_a_stopped_server_is_not_sent_the_password(tmp_path, monkeypatch):
    monkeypatch.setenv("SUPERCD_HOME", str(tmp_path))
    server = LocalServer()
    server.data.mkdir(parents=True)
    server.login_file.write_text("{}")
    with pytest.raises(SupercdError, match="not running"):
        Client.connect("")

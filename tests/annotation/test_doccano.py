import json
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_supercd import SupercdError
from spacy_supercd.annotation.doccano.annotator import Doccano
from spacy_supercd.annotation.doccano.client import Client
from spacy_supercd.annotation.doccano.offsets import from_utf16, to_utf16
from spacy_supercd.annotation.doccano.server import LocalServer
from spacy_supercd.corpus.records import CharSpan

LABELS = ["CITY", "DISH"]


@pytest.fixture
def push(admin, rounds, tmp_path):
    return lambda labels=LABELS: Doccano(admin, tmp_path).push(rounds(), labels, "test")


@pytest.fixture
def pull(admin, rounds, tmp_path):
    return lambda labels=LABELS: Doccano(admin, tmp_path).collect(rounds(), labels)


@pytest.fixture
def examples(push, colleague):
    push()
    colleague.join_newest_project()
    return colleague.examples()


@given(st.text("a😀é\u0301\r\n𠮷", min_size=1), st.data())
def test_offsets_are_utf16_units_and_come_back(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    span = CharSpan(start, data.draw(st.integers(start + 1, len(text))), "A")
    first, last = to_utf16(text, span)
    assert (
        text.encode("utf-16-le")[2 * first : 2 * last].decode("utf-16-le") == text[start : span.end]
    )
    assert from_utf16(text, first, last, "A") == span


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


@pytest.mark.parametrize("writes", range(2, 10))
def test_a_push_whose_reply_is_lost_resumes_with_no_duplicates(
    writes, admin, colleague, push, monkeypatch
):
    post, calls = admin.post, []

    def lossy(path, **fields):
        calls.append(post(path, **fields))
        if len(calls) == writes:
            raise SupercdError("No answer")
        return calls[-1]

    with monkeypatch.context() as patch, pytest.raises(SupercdError):
        patch.setattr(admin, "post", lossy)
        push()
    push()
    colleague.join_newest_project()
    assert list(colleague.labels()) == LABELS
    assert [len(colleague.spans(example)) for example in colleague.examples()] == [1, 2, 0]


def test_a_text_keeps_the_labels_that_it_was_pushed_with(examples, colleague, push, pull, rounds):
    push([*LABELS, "LATER"])
    colleague.toggle(examples[2])
    pull()
    assert "LATER" in colleague.labels()
    assert rounds()[0].tasks[2].answer.annotated_for == LABELS


def test_renamed_and_deleted_labels_lose_nothing_and_make_no_negatives(
    examples, colleague, pull, push, answers, rounds
):
    colleague.mark(examples[0], (8, 13, "CITY"), (20, 25, "DISH"))
    colleague.toggle(examples[0])
    pull()
    colleague.toggle(examples[2])
    labels = colleague.labels()
    colleague.as_admin("PATCH", f"/span-types/{labels['CITY']}", text="Town")
    colleague.as_admin("DELETE", f"/span-types/{labels['DISH']}")
    push()  # which makes a new DISH
    pull()
    assert answers() == [[("Paris", "CITY"), ("Ramen", "DISH")], "pending", []]
    assert rounds()[0].tasks[2].answer.annotated_for == ["CITY"]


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


def test_a_label_renamed_on_both_sides_is_renamed(examples, colleague, push, pull, answers, rounds):
    colleague.toggle(examples[0])
    pull()
    colleague.as_admin("PATCH", f"/span-types/{colleague.labels()['CITY']}", text="TOWN")
    push(["DISH", "TOWN"])
    pull(["DISH", "TOWN"])
    assert answers()[0] == [("Paris", "TOWN")]
    assert rounds()[0].tasks[0].answer.annotated_for == ["DISH", "TOWN"]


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


def test_a_lost_project_is_made_again_from_the_pending_texts(
    examples, colleague, push, pull, answers
):
    colleague.toggle(examples[2])
    pull()
    colleague.as_admin("DELETE", "")
    with pytest.raises(SupercdError, match="has no project"):
        pull()
    push()
    colleague.join_newest_project()
    assert len(colleague.examples()) == 2
    assert answers() == ["pending", "pending", []]


def test_a_project_that_hides_annotations_is_refused(examples, colleague, pull):
    colleague.as_admin(
        "PATCH", "", collaborative_annotation=False, resourcetype="SequenceLabelingProject"
    )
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

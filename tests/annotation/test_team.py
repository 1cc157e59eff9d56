import pytest

from spacy_supercd.annotation.doccano import server
from spacy_supercd.annotation.doccano.client import Client
from spacy_supercd.annotation.doccano.team import share_out


@pytest.fixture
def newer(tmp_path_factory, free_port, monkeypatch):
    """Doccano 1.8.5, which has assignments. Its wheel lacks the web page, so users get 1.8.4."""
    monkeypatch.setenv("SUPERCD_HOME", str(tmp_path_factory.mktemp("newer")))
    monkeypatch.setattr(server, "REQUIREMENTS", ("doccano==1.8.5",))
    with server.LocalServer().running(free_port()):
        yield Client.connect("")


@pytest.fixture
def team(push, rounds, new_colleague):
    def team(client):
        remote, (first,) = push(client=client), rounds()
        members = [new_colleague(client, name) for name in ("anna", "ben")]
        for member in members:
            member.join_newest_project()
        pages, again = (share_out(remote, set(map(first.key, first.tasks))) for _ in range(2))
        assert pages == again
        return members, pages

    return team


def test_each_text_names_one_annotator_who_gets_a_link_to_it(team, admin):
    (anna, _), pages = team(admin)
    assert [example["meta"]["for"] for example in anna.examples()] == ["anna", "anna", "ben"]
    assert [(page.split(":")[0], page[-6:]) for page in pages] == [
        ("anna, 2 of them", "page=1"),
        ("ben, 1 of them", "page=3"),
    ]


def test_where_texts_must_be_assigned_each_annotator_sees_only_their_own(newer, team, pull, rounds):
    members, _ = team(newer)
    for member in members:
        for example in member.examples():
            member.toggle(example)
    pull(newer)
    assert [task.answer.by for task in rounds()[0].tasks] == ["anna", "anna", "ben"]

import pytest

from spacy_supercd.annotation.doccano.pull import Pull
from spacy_supercd.annotation.doccano.push import push as push_texts
from spacy_supercd.annotation.doccano.remote import Remote
from spacy_supercd.annotation.rounds import Round, Task, read_rounds
from spacy_supercd.corpus.records import CharSpan

TEXTS = {
    "😀😀 in Paris with\r\nRamen": [CharSpan(6, 11, "CITY")],
    "Oslo <b>or</b> Rome": [CharSpan(0, 4, "CITY"), CharSpan(15, 19, "CITY")],
    "Nothing here": [],
}


@pytest.fixture
def rounds(tmp_path):
    """Start a round, and read the rounds from disk on each call."""
    Round.start(
        tmp_path, [Task(text=text, reason="CITY: why", suggestions=s) for text, s in TEXTS.items()]
    )
    return lambda: read_rounds(tmp_path)


@pytest.fixture
def answers(rounds):
    """Each text's saved spans, or its status if it has none that count."""

    def marked(task):
        return [(task.text[span.start : span.end], span.label) for span in task.answer.spans]

    return lambda: [marked(t) if t.answer else t.status for each in rounds() for t in each.tasks]


@pytest.fixture
def push(admin, rounds, tmp_path):
    def push(labels=("CITY", "DISH"), client=admin, **options):
        remote = Remote.find(client, tmp_path) or Remote.create(client, tmp_path, "test")
        push_texts(remote, rounds(), list(labels), **options)
        return remote

    return push


@pytest.fixture
def pull(admin, rounds, tmp_path):
    return lambda client=admin: Pull(Remote.find(client, tmp_path)).collect(rounds(), [])


@pytest.fixture
def examples(push, colleague):
    push()
    colleague.join_newest_project()
    return colleague.examples()

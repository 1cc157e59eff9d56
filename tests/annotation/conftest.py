import pytest

from spacy_supercd.annotation.rounds import Round, read_rounds
from spacy_supercd.corpus.records import CharSpan
from spacy_supercd.retrieval.selection import Pick

TEXTS = {
    "😀😀 in Paris with\r\nRamen": [CharSpan(6, 11, "CITY")],
    "Oslo <b>or</b> Rome": [CharSpan(0, 4, "CITY"), CharSpan(15, 19, "CITY")],
    "Nothing here": [],
}


@pytest.fixture
def rounds(tmp_path):
    """Start a round, and read the rounds from disk on each call."""
    Round.start(tmp_path, [Pick(text, 0, 0, "CITY: why", None, s) for text, s in TEXTS.items()])
    return lambda: read_rounds(tmp_path)


@pytest.fixture
def answers(rounds):
    """Each text's saved spans, or its status if it has none that count."""

    def marked(task):
        return [(task.text[span.start : span.end], span.label) for span in task.answer.spans]

    return lambda: [marked(t) if t.answer else t.status for each in rounds() for t in each.tasks]

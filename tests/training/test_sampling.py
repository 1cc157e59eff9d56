from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc

import spacy_supercd as supercd
from spacy_supercd.corpus.gold import annotated_labels


@given(st.lists(st.text("ABC", max_size=4)), st.integers(1, 3), st.integers(0, 5))
def test_a_support_set_has_its_shots_and_no_text_that_adds_none(blank, rows, shots, seed):
    rows = ["AB", *rows]
    docs = [
        Doc(blank.vocab, [str(n), *row], ents=["O", *(f"B-{label}" for label in row)])
        for n, row in enumerate(rows)
    ]
    support = supercd.sample_support(docs, shots, labels=["A", "B"], seed=seed)
    counts = Counter()
    for doc in support:
        marked = [span.label_ for span in doc.spans["sc"]]
        assert marked == [token.text for token in doc if token.text in "AB"]
        assert any(counts[label] < shots for label in marked)
        assert annotated_labels(doc, "ABC") == ["A", "B"]
        counts.update(marked)
    assert all(counts[label] >= min(shots, "".join(rows).count(label)) for label in "AB")
    assert len({doc.text for doc in support}) == len(support)


def test_keeping_labels_never_makes_a_text_say_more(seeds, blank):
    narrowed = supercd.keep_labels([*seeds[:1], blank("Nobody read this")], ["DISH"])
    widened = supercd.keep_labels(narrowed, ["DISH", "SCHOOL"])
    assert [annotated_labels(doc, ["DISH", "SCHOOL"]) for doc in widened] == [["DISH"], []]
    with pytest.raises(supercd.SupercdError, match="leaves unknown"):
        supercd.keep_labels([Doc(blank.vocab, ["Ann", "Bob"], ents=["B-P", None])], ["P"])


def test_a_label_that_no_text_has_is_refused(seeds):
    with pytest.raises(supercd.SupercdError, match="No text has the label 'Dish'"):
        supercd.sample_support(seeds, 1, labels=["Dish"])

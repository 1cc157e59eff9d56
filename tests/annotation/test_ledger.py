import pytest

from spacy_supercd import SupercdError
from spacy_supercd.annotation.decisions import Change, Decisions
from spacy_supercd.annotation.ledger import Ledger
from spacy_supercd.annotation.rounds import Answer, Round, Task
from spacy_supercd.corpus.records import CharSpan, Record

TEXT = "From Oslo to Yale and back"
OSLO, YALE = CharSpan(5, 9, "A"), CharSpan(13, 17, "B")


def decided(*changes):
    decisions = Decisions()
    for action, label, *to in map(str.split, changes):
        decisions.add(Change(action=action, label=label, to="".join(to)))
    return decisions


def task(spans=None, text=TEXT, **fields):
    new = Task(text=text, reason="", **fields)
    if spans is not None:
        new.record(Answer(spans=spans, annotated_for=["A", "B"], annotator="replay"))
    return new


def ledger(*tasks, decisions=None):
    rounds = [Round(number, "-", [each]) for number, each in enumerate(tasks, 1)]
    seeds = [Record(TEXT, "seeds", [OSLO, YALE], ["A", "B"])]
    return Ledger.compile(seeds, [], rounds, decisions or Decisions())


@pytest.mark.parametrize(
    ("changes", "known", "revision", "marked", "now_known"),
    [
        (["rename A C", "rename C D"], "AB", 0, "DB", "BD"),
        (["rename A C", "rename C A"], "AB", 0, "AB", "AB"),
        (["merge A B"], "AB", 0, "BB", "B"),
        (["merge A B"], "B", 0, "BB", ""),
        (["merge A B"], "A", 0, "BB", ""),
        (["merge A B"], "B", 1, "BB", "B"),
        (["retire A"], "AB", 0, "B", "B"),
        (["rename A C", "retire C", "restore C"], "AB", 0, "CB", "BC"),
    ],
)
def test_changed_labels_make_no_false_negatives(changes, known, revision, marked, now_known):
    record = decided(*changes).translate(Record(TEXT, "", [OSLO, YALE], list(known)), revision)
    assert ([span.label for span in record.spans], record.labels) == ([*marked], [*now_known])


def test_an_old_name_goes_to_no_other_label():
    with pytest.raises(SupercdError, match="earlier name of C"):
        decided("rename A C", "rename B A")


def test_a_label_under_review_is_unknown_until_the_text_is_confirmed():
    for status in ("pending", "skipped"):
        waiting = ledger(task(reviews="A", status=status))
        assert [(each.spans, each.labels) for each in waiting.train] == [([YALE], ["B"])]
        assert waiting.labels == ["A", "B"]
    confirmed = ledger(task([OSLO], reviews="A"))
    assert [(each.spans, each.labels) for each in confirmed.train] == [([OSLO], ["A", "B"])]


def test_an_excluded_round_changes_nothing():
    assert ledger(task([], reviews="A"), decisions=Decisions(excluded={1})) == ledger()


def test_a_test_text_is_never_learnt_from():
    both = ledger(task([OSLO], text=f"{TEXT}. And again.", test=True))
    assert (both.train, len(both.test), len(both.held_out)) == ([], 1, 1)


def test_a_shared_signature_is_no_overlap():
    seeds = [Record("We ate ramen. Sent from my iPhone", "", [], ["A"])]
    test = [Record("See www.example.org for Oslo. Sent from my iPhone", "", [], ["A"])]
    assert Ledger.compile(seeds, test, [], Decisions()).held_out == []


def test_a_review_keeps_the_labels_that_it_did_not_look_for():
    review = task([], reviews="A")
    review.answer.annotated_for = ["A"]
    assert [(each.spans, each.labels) for each in ledger(review).train] == [([YALE], ["A", "B"])]


def test_a_review_goes_with_the_round_that_it_reviewed():
    tasks = task([OSLO], text=f"{TEXT}!!"), task([OSLO], text=f"{TEXT}!!", reviews="A")
    assert ledger(*tasks, decisions=Decisions(excluded={1})) == ledger()

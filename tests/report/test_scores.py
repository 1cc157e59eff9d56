import numpy
import pytest

import spacy_supercd as supercd
from spacy_supercd.corpus.alignment import make_doc
from spacy_supercd.corpus.records import CharSpan, Record, char_spans
from spacy_supercd.report.advice import STEP, WORTH_IT, advise
from spacy_supercd.report.mistakes import likely_mistakes
from spacy_supercd.report.scores import NOTHING, OTHER_WORDS, Score, Scores, clearly_better, score
from spacy_supercd.retrieval.judgement import Judgement

TEXT = "one two three four five"


def scores(right, wrong):
    return Scores(Score(numpy.array([[1, 0, 0]] * right + [[0, 1, 1]] * wrong)), {}, {})


def test_scores_agree_with_evaluate(make_tiny, seeds, sample):
    supercd.fit(nlp := make_tiny(), seeds)
    docs = list(supercd.read_docs(sample / "test.jsonl", nlp))
    ours = score((char_spans(nlp(doc.text).ents) for doc in docs), docs)
    assert 0 < ours.overall.f == pytest.approx(supercd.evaluate(nlp, docs)["ents_f"])


def test_confusions_and_labels_that_nobody_looked_for(blank):
    gold = [CharSpan(0, 3, "A"), CharSpan(4, 7, "A"), CharSpan(8, 18, "B")]
    found = [
        CharSpan(0, 3, "B"),
        CharSpan(8, 13, "B"),
        CharSpan(19, 23, "A"),
        CharSpan(19, 23, "C"),
    ]
    result = score([found], [make_doc(Record(TEXT, "", gold, ["A", "B"]), blank)])
    assert set(result.confusions) == {
        ("A", "B"),
        ("A", NOTHING),
        ("B", OTHER_WORDS),
        (NOTHING, "A"),
    }
    assert result.by_label["A"].describe() == "too few to tell"


@pytest.mark.parametrize(("texts", "skill"), [(15, 0.9), (40, 0.5), (150, 0.8)])
def test_intervals_cover_the_truth_about_as_often_as_they_claim(texts, skill):
    rng = numpy.random.default_rng(0)
    spans, luck = rng.poisson(2, 20_000), rng.beta(4 * skill, 4 * (1 - skill), 20_000)
    right = rng.binomial(spans, luck)
    everything = numpy.stack([right, rng.binomial(spans - right, 0.6), spans - right], 1)
    intervals = (Score(rng.choice(everything, texts)).interval for _ in range(500))
    truth = Score(everything).f
    assert 0.91 < numpy.mean([low <= truth <= high for low, high in intervals]) < 0.99


def test_only_a_clear_lead_counts():
    assert clearly_better(scores(50, 10), scores(35, 25))
    assert not clearly_better(scores(50, 10), scores(48, 12))
    assert not clearly_better(scores(8, 0), scores(0, 8))


def test_the_advice_follows_the_curve():
    rising = {60: scores(500, 500), 90: scores(560, 440), 120: scores(610, 390)}
    assert advise(120, rising, []).go_on
    assert not advise(120, dict.fromkeys([30, *rising], scores(600, 400)), []).go_on
    assert advise(30, {}, [scores(30, 30)]).go_on
    assert not advise(30, {}, [scores(59, 1)]).go_on


def test_the_usual_curve_is_no_reason_to_stop_a_poor_or_unscored_model():
    assert not advise(500, {}, [scores(40, 20)]).go_on
    assert "most spans wrong" in advise(500, {}, [scores(6, 54)]).reason
    assert not advise(500, dict.fromkeys([400, 500], scores(6, 54)), []).go_on
    assert advise(500, {}, []).text.startswith("Another round is worth it: too few spans")


def test_a_late_label_needs_its_own_texts():
    assert not advise(500, {}, [scores(40, 20)], {"OLD": 500, "NEW": 300}).go_on
    late = advise(500, {}, [scores(40, 20)], {"OLD": 500, "NEW": 5})
    assert late.text == "Another round is worth it: NEW was looked for in only 5 texts."


@pytest.mark.parametrize(("best", "slope"), [(60, 20), (92, 45), (80, 150)])
def test_a_test_set_brings_the_stop_near_where_the_curve_flattens(best, slope):
    sizes, luck = range(30, 600, STEP), numpy.random.default_rng(0).uniform(0, 100, 400)
    curve = {n: best - slope / n**0.5 for n in sizes}
    flat = next(n for n in sizes if curve[n + STEP] - curve[n] < WORTH_IT)
    tested = [(n, scores((luck < f1).sum(), (luck >= f1).sum())) for n, f1 in curve.items()]
    stop = next(n for r, n in enumerate(sizes, 1) if not advise(n, dict(tested[:r]), []).go_on)
    assert abs(stop - flat) <= 2 * STEP


def test_one_easy_round_does_not_end_the_work():
    assert advise(90, {}, [scores(30, 30), scores(30, 30), scores(20, 0)]).go_on


def test_the_least_believable_annotation_comes_first(blank):
    gold = [CharSpan(0, 3, "A"), CharSpan(4, 7, "A"), CharSpan(19, 23, "A")]
    found = {gold[0]: 0.99, CharSpan(4, 7, "B"): 0.8, CharSpan(8, 13, "B"): 0.99}
    found |= {CharSpan(14, 18, "B"): 0.6}
    judgement = Judgement([*found], found | {gold[1]: 0.02, gold[2]: 1e-6})
    record = Record(TEXT, "", gold, ["A", "B"])
    mistakes = likely_mistakes([record], [make_doc(record, blank)], [judgement])
    assert [(each.marked, each.expected) for each in mistakes] == [
        (gold[2], None),
        (None, CharSpan(8, 13, "B")),
        (gold[1], CharSpan(4, 7, "B")),
    ]


def test_a_misspelt_label_is_a_mistake_though_no_other_text_has_it(blank):
    record = Record(TEXT, "", [CharSpan(0, 3, "AA")], ["A", "AA"])
    found = {CharSpan(0, 3, "A"): 0.99}
    (mistake,) = likely_mistakes([record], [make_doc(record, blank)], [Judgement([*found], found)])
    assert (mistake.marked.label, mistake.expected.label) == ("AA", "A")


def test_a_label_that_nobody_looked_for_or_the_model_lacks_is_no_mistake(blank):
    record = Record(TEXT, "", [CharSpan(0, 3, "RARE")], ["RARE"])
    found = {CharSpan(19, 23, "LATER"): 0.99}
    assert not likely_mistakes([record], [make_doc(record, blank)], [Judgement([*found], found)])

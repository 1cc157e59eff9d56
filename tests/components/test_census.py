import pytest

from spacy_supercd.components import census


@pytest.mark.parametrize(
    ("widths", "limit"), [([1, 2, 1], 10), ([5, 6, 7], 24), ([60], 80), ([1] * 99 + [30], 30)]
)
def test_the_widest_span_follows_from_each_labels_own_examples(widths, limit):
    assert census.max_width({"NAME": [1] * 500, "OTHER": widths}) == limit


def test_a_rare_label_gets_the_leniency_that_common_ones_no_longer_need():
    mention, common, rare, other = census.leniency({"A": [1] * 1796, "B": [1] * 4}, "AB")
    assert (mention, common, rare, other) == pytest.approx((0.1, 0.1, 1.5, 0))

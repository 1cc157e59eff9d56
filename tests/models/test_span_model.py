import math

import pytest
import torch
from spacy.tokens import Span

from spacy_supercd.models.layout import Layout
from spacy_supercd.models.loss import Targets, span_loss
from spacy_supercd.models.span_model import BiaffinePooling, SpanModel, SpanSizes
from spacy_supercd.models.type_model import TypeModel, TypeSpace


def test_biaffine_pooling_is_the_mean_of_equation_1():
    torch.manual_seed(0)
    layer, lengths = BiaffinePooling(width=5, rank=3), [4, 1, 6]
    forwards, backwards = torch.randn(2, sum(lengths), 5)

    def score(f, b):
        return torch.einsum("h,hrk,k->r", f, layer.bilinear, b) + layer.linear(torch.cat([f, b]))

    literal = [
        torch.stack([score(f, b) for b in others]).mean(0)
        for states, others in zip(forwards.split(lengths), backwards.split(lengths), strict=True)
        for f in states
    ]
    torch.testing.assert_close(layer(forwards, backwards, lengths), torch.stack(literal))


@torch.no_grad()
def test_a_sentence_scores_the_same_alone_and_among_others():
    torch.manual_seed(0)
    types = TypeModel(TypeSpace(6), 2)
    torch.nn.init.normal_(types.weight, std=0.02)
    model = SpanModel(6, SpanSizes(8, 4, 3), detectors=1, types=types)
    words = torch.randn(12, 6)
    together, alone = model(words, [3, 5, 4], 4)[3:8], model(words[3:8], [5], 4)
    within = torch.arange(5)[:, None] + torch.arange(4) < 5
    torch.testing.assert_close(together[within], alone[within])


@pytest.mark.parametrize(
    ("sizes", "sees_context"),
    [
        ({}, True),
        ({"recurrent": False}, True),
        ({"biaffine": 0}, True),
        ({"recurrent": False, "biaffine": 0}, False),
    ],
)
@pytest.mark.filterwarnings("ignore:Initializing zero-element tensors")
@torch.no_grad()
def test_distant_words_reach_a_span_through_the_bilstm_or_the_biaffine_layer(sizes, sees_context):
    torch.manual_seed(0)
    model, words = SpanModel(6, SpanSizes(**sizes), detectors=1), torch.randn(5, 6)
    before = model(words, [5], 1)[0]
    words[3] += 5
    assert torch.equal(model(words, [5], 1)[0], before) != sees_context


@pytest.mark.parametrize(("annotated_for", "share"), [([], 0), (["A"], 0.5), (["A", "B"], 0.8)])
def test_an_unmarked_span_costs_only_the_labels_it_was_annotated_for(blank, annotated_for, share):
    targets = Targets.build(Layout([blank("word")]), ["A", "B"], 1, [[]], [annotated_for])
    types = torch.tensor([[[0.5, 0.3, 0.2]]]).log()
    loss = span_loss(torch.tensor([[0.6]]).logit(), types, targets)
    assert loss.item() == pytest.approx(-math.log(1 - 0.6 * share), abs=1e-6)


def test_a_gold_span_costs_its_mention_and_its_type(blank):
    doc = blank("  word")
    targets = Targets.build(Layout([doc]), ["A", "B"], 1, [[Span(doc, 1, 2, "B")]], [["A", "B"]])
    types = torch.tensor([[[0.5, 0.3, 0.2]]]).log()
    loss = span_loss(torch.tensor([[0.6]]).logit(), types, targets, mention_weight=2)
    assert loss.item() == pytest.approx(-2 * math.log(0.6) - math.log(0.3))


def test_no_candidate_crosses_from_one_doc_to_the_next(blank):
    layout = Layout([blank("a b"), blank(""), blank("c")])
    assert layout.candidates(2).tolist() == [[True, True], [True, False], [True, False]]

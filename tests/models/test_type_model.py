import pytest
import torch
from torch.nn.functional import normalize

from spacy_supercd.models import type_model
from spacy_supercd.models.type_model import TypeModel, TypeSpace, spell_label


@torch.no_grad()
def test_logits_are_linear_in_the_span_and_its_last_word():
    torch.manual_seed(0)
    model, words = TypeModel(TypeSpace(6), 3), torch.randn(5, 6)
    torch.nn.init.normal_(model.weight, std=0.02)
    vectors = model.space.mentions(words)
    span, last = normalize(torch.stack([vectors[1:4].mean(0), vectors[3]]))
    bias = torch.tensor([type_model.BIAS_GAIN / type_model.GAIN])
    features = torch.cat([span, type_model.LAST_WORD * last, bias])
    torch.testing.assert_close(model(words, 3)[1, 2], type_model.GAIN * model.weight @ features)


@torch.no_grad()
def test_before_any_update_examples_get_their_label_and_strangers_none():
    model, words = TypeModel(TypeSpace(3), 3), torch.eye(3)
    model.prime(words, torch.tensor([[0, 0, 1], [1, 0, 0]]), names=None)
    assert model(words, 1)[:, 0].argmax(-1).tolist() == [1, 0, 2]


@pytest.mark.parametrize("label", ["MusicalWork", "MUSICAL_WORK", "musical-work", "Musical work"])
def test_a_label_is_read_as_words(label):
    assert spell_label(label) == ["musical", "work"]

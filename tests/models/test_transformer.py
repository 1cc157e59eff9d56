import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc
from transformers import DistilBertConfig, DistilBertModel

from spacy_supercd import SupercdError
from spacy_supercd.models.adapter import attach_adapter, merge_adapter
from spacy_supercd.models.starter import Starter
from spacy_supercd.models.transformer import Transformer, batch_by_length


def test_no_word_is_truncated_however_many_pieces_it_has(tiny_encoder, blank):
    doc = Doc(blank.vocab, words=[f"xq{n}-zk{n}" for n in range(300)] + ["qz" * 400, "end"])
    vectors = Transformer.download(tiny_encoder, 2).encode([list(doc)])
    assert len(vectors) == len(doc)
    assert vectors.norm(dim=1).min() > 0


def test_vectors_do_not_depend_on_the_batch(tiny_encoder, seeds):
    transformer = Transformer.download(tiny_encoder, 2)
    alone = torch.cat([transformer.encode([list(doc)]) for doc in seeds])
    torch.testing.assert_close(transformer.encode([list(doc) for doc in seeds]), alone)


def test_int8_is_close_to_float32_and_the_same_in_any_batch(seeds):
    transformer, sentences = Starter.find("auto", "en").transformer(), [list(doc) for doc in seeds]
    exact = transformer.for_inference("float32").encode(sentences)
    rounded = transformer.for_inference("int8").encode(sentences)
    assert 0 < ((rounded - exact) / exact.std(0)).square().mean().sqrt() < 0.15
    assert torch.equal(torch.cat([transformer.encode([each]) for each in sentences]), rounded)


def test_other_architectures_run_without_int8(tiny_encoder, seeds):
    tokenizer = Transformer.download(tiny_encoder, 2).tokenizer
    config = DistilBertConfig(vocab_size=1200, dim=16, n_heads=2, n_layers=1, hidden_dim=16)
    transformer = Transformer(tokenizer, DistilBertModel(config)).for_inference()
    assert transformer.encode([list(seeds[0])]).shape == (len(seeds[0]), 16)
    with pytest.raises(SupercdError, match="int8 needs"):
        transformer.for_inference("int8")


def test_a_merged_adapter_gives_what_the_attached_one_gave(tiny_encoder, seeds):
    attached, merged = (Transformer.download(tiny_encoder, 2) for _ in range(2))
    sentences = [list(seeds[0])]
    before = merged.encode(sentences)
    adapter = attach_adapter(attached.network, rank=2, first_layer=1)
    for correction in adapter.values():
        torch.nn.init.normal_(correction.up, std=0.1)
    merge_adapter(merged.network, adapter.state_dict())
    torch.testing.assert_close(merged.encode(sentences), attached.encode(sentences))
    assert not torch.allclose(merged.encode(sentences), before, atol=1e-2)


def test_no_more_layers_are_made_than_the_encoder_has(tiny_encoder):
    assert len(Transformer.download(tiny_encoder, 8).network.encoder.layer) == 2


def test_a_missing_encoder_is_a_plain_error(tmp_path):
    with pytest.raises(SupercdError, match="Cannot load the encoder"):
        Transformer.download(str(tmp_path / "absent"), 2)


@given(st.lists(st.integers(0, 50)))
def test_batches_hold_everything_once_and_keep_to_their_size(lengths):
    batches = list(batch_by_length(lengths, 40))
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    assert all(len(b) == 1 or len(b) * max(lengths[i] for i in b) <= 40 for b in batches)

"""What a masked language model says that a name is: "Siachen and any other ___" (Hearst 1992)."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import torch
from spacy.util import minibatch

from ..models.transformer import BATCH, batch_by_length, has_bfloat16
from ..taxonomy.concepts import Concept
from ..util import progress, write_atomically

# "Any" favours no first letter, as "a" would. "X is a ___" draws opinions.
PATTERNS = ("{name} and any other {mask}.", "Any {mask} such as {name}.")
ANSWERS = 20

Answers = dict[str, dict[str, float]]  # for each name, the probabilities of its likeliest nouns


def ask_patterns(
    model_name: str, names: Iterable[str], senses: Mapping[str, Concept], checkpoint: Path
) -> Answers:
    """Ask about each name that `checkpoint` has no answers for, and save them as they come."""
    answers: Answers = json.loads(checkpoint.read_bytes()) if checkpoint.exists() else {}
    if new := sorted(set(names) - set(answers), key=lambda name: (len(name), name)):
        filler = _Filler(model_name, senses)
        for batch in progress(list(minibatch(new, 1000)), "Asking Hearst patterns"):
            answers.update(zip(batch, filler.likeliest(batch), strict=True))
            write_atomically(checkpoint, json.dumps(answers))
    return answers


class _Filler:
    """A masked language model that may only answer with WordNet's nouns of one word piece."""

    def __init__(self, name: str, senses: Mapping[str, Concept]) -> None:
        from transformers import AutoModelForMaskedLM, AutoTokenizer

        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForMaskedLM.from_pretrained(name, use_safetensors=True).eval()
        self.model.to(torch.bfloat16 if has_bfloat16(self.model.device) else torch.float32)
        words = [sense.removesuffix(".n.01") for sense in senses if sense.endswith(".n.01")]
        spelt = self.tokenizer([f" {word}" for word in words], add_special_tokens=False).input_ids
        self.nouns = {ids[0]: word for ids, word in zip(spelt, words, strict=True) if not ids[1:]}
        # Over a vocabulary this large, scoring every position would double the time.
        self.model.get_output_embeddings().register_forward_pre_hook(
            lambda _, states: states[0][self._masked]
        )

    def likeliest(self, names: list[str]) -> list[dict[str, float]]:
        """The patterns' mean probability of the best nouns for each name."""
        words = list(self.nouns.values())
        mean = sum(self._fill(pattern, names) for pattern in PATTERNS) / torch.tensor(len(PATTERNS))
        best = mean.topk(min(ANSWERS, len(words)))
        return [
            {words[noun]: round(p, 4) for noun, p in zip(nouns, shares, strict=True)}
            for nouns, shares in zip(best.indices.tolist(), best.values.tolist(), strict=True)
        ]

    @torch.no_grad()
    def _fill(self, pattern: str, names: list[str]) -> torch.Tensor:
        """Shape [names, nouns]."""
        mask = self.tokenizer.mask_token
        spelt = (name.title() if name.islower() else name for name in names)
        texts = [pattern.format(name=name.replace(mask, ""), mask=mask) for name in spelt]
        pieces = self.tokenizer(texts).input_ids
        probabilities = torch.zeros(len(names), len(self.nouns))
        for batch in batch_by_length([len(each) for each in pieces], BATCH):
            inputs = self.tokenizer([texts[i] for i in batch], padding=True, return_tensors="pt")
            self._masked = inputs.input_ids == self.tokenizer.mask_token_id
            logits = self.model(**inputs).logits.float()
            probabilities[batch] = logits.softmax(-1)[:, list(self.nouns)]
        return probabilities

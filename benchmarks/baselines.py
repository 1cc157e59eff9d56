"""The SuperCD paper's active-learning baselines. Each sees the whole pool, as our model sees it."""

import math
from functools import cached_property, lru_cache

import faiss
import numpy
import torch
from numpy.typing import NDArray
from simulation import Simulation
from spacy.tokens import Doc
from spacy.util import minibatch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize
from transformers import AutoModelForMaskedLM, AutoTokenizer

from spacy_supercd.components.decoding import Candidate
from spacy_supercd.components.span_ner import SpanNER
from spacy_supercd.corpus.gold import bare_copy
from spacy_supercd.corpus.records import text_key
from spacy_supercd.models.bsr import get_span_model
from spacy_supercd.models.transformer import batch_by_length

NAMES = ("bert_km", "alps", "vote_k", "entropy", "ft_bert_km", "badge", "cal", "most_mentions")
LANGUAGE_MODEL = "distilbert/distilroberta-base"  # for ALPS


class Baselines:
    """Each of the `NAMES` is a method that ranks rows, given the seeds' rows and a budget."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self.docs = [bare_copy(doc, doc.vocab) for doc in simulation.train]
        self._spans = lru_cache(1)(self._predict)

    def pick(self, name: str, rows: list[int], budget: int, seed: int) -> list[int]:
        """The rows that a baseline adds."""
        torch.manual_seed(seed)
        self.rows, self.seed = rows, seed
        self.open = torch.tensor(sorted(set(range(len(self.docs))) - set(rows)))
        return self.open[getattr(self, name)(budget)].tolist()

    def bert_km(self, budget: int) -> list[int]:
        """Yuan et al. 2020: the sentences at the centres of k-means clusters."""
        return _centres(self._embeddings[self.open], budget, self.seed)

    def alps(self, budget: int) -> list[int]:
        """Yuan et al. 2020: the same, on a language model's loss at 15% of the positions."""
        return _centres(self._surprisals[self.open], budget, self.seed)

    def vote_k(self, budget: int) -> list[int]:
        """Su et al. 2023, the fast form: sentences vote for their neighbours, less once served."""
        votes = self._neighbours[self.open]  # [voters, 150]
        weights, chosen = torch.ones(len(votes)), []
        for _ in range(budget):
            scores = votes.flatten().bincount(weights.repeat_interleave(150), len(self.docs))
            scores = scores[self.open].index_fill(0, torch.tensor(chosen, dtype=int), -1)
            chosen.append(int(scores.argmax()))
            weights[(votes == self.open[chosen[-1]]).any(1)] /= 10
        return chosen

    def entropy(self, budget: int) -> list[int]:
        """Şapcı et al. 2021: the total entropy of a sentence's words."""
        totals = [torch.special.entr(words).sum() for words in self._word_probabilities()]
        return self._highest(torch.stack(totals)[self.open], budget)

    def ft_bert_km(self, budget: int) -> list[int]:
        """Yuan et al. 2020: k-means on the layer that was fine-tuned."""
        return _centres(self._tuned_embeddings()[self.open], budget, self.seed)

    def badge(self, budget: int) -> list[int]:
        """Ash et al. 2020: k-means++ seeding on the last layer's gradient at its own guesses."""
        gradients = []
        for doc, p in zip(self.docs, self._word_probabilities(), strict=True):
            errors = p - torch.eye(p.shape[1])[p.argmax(1)]  # [words, labels + 1]
            gradients.append((errors.T @ self._words([doc])[0]).flatten())
        points = torch.stack(gradients)[self.open]
        squares = points.square().sum(1)
        chosen, distances = [int(squares.argmax())], torch.full_like(squares, math.inf)
        while len(chosen) < budget:
            to_last = squares + squares[chosen[-1]] - 2 * points @ points[chosen[-1]]
            distances = distances.minimum(to_last.clamp(0)).index_fill(0, torch.tensor(chosen), 0)
            chosen.append(int(distances.multinomial(1)))
        return chosen

    def cal(self, budget: int) -> list[int]:
        """Margatina et al. 2021: predictions that differ most from ten annotated neighbours'."""
        p = torch.stack([words.mean(0) for words in self._word_probabilities()])
        vectors = normalize(self._tuned_embeddings())
        nearest = (vectors[self.open] @ vectors[self.rows].T).topk(min(10, len(self.rows))).indices
        theirs = p[self.rows][nearest]  # [open, neighbours, labels + 1]
        divergence = (theirs * (theirs / p[self.open, None]).log()).sum(-1).mean(1)
        return self._highest(divergence, budget)

    def most_mentions(self, budget: int) -> list[int]:
        """The sentences with the most predicted entities."""
        found = self._spans(tuple(self.rows), self.seed)
        counts = [sum(span.score >= 0.5 for span in spans) for spans in found]
        return self._highest((torch.tensor(counts) + torch.rand(len(counts)))[self.open], budget)

    def _highest(self, scores: Tensor, budget: int) -> list[int]:
        """A text that the corpus repeats is taken once, as by our strategies."""
        firsts: dict[str, int] = {}
        for place in scores.argsort(descending=True).tolist():
            firsts.setdefault(text_key(self.docs[self.open[place]].text), place)
        return list(firsts.values())[:budget]

    @property
    def _ner(self) -> SpanNER:
        return self.simulation.model(self.rows, self.seed).get_pipe("bsr_span_ner")

    def _predict(self, rows: tuple[int, ...], seed: int) -> list[list[Candidate]]:
        return self._ner.predict(self.docs)

    def _word_probabilities(self) -> list[Tensor]:
        """For each sentence, [words, labels + 1]: from the likeliest span over each word."""
        labels, tables = self._ner.labels, []
        for doc, spans in zip(self.docs, self._spans(tuple(self.rows), self.seed), strict=True):
            p = numpy.zeros((len(doc), len(labels) + 1), "float32")
            for start, end, label, score in sorted(spans, key=lambda span: span.score):
                p[start:end, labels.index(label)] = score
            p[:, -1] = 1 - p.sum(1)
            tables.append(normalize(torch.as_tensor(p).clamp(1e-4), p=1))
        return tables

    def _words(self, docs: list[Doc]) -> list[Tensor]:
        """Standardised word vectors."""
        model = self._ner.model
        vectors = model.get_ref("tok2vec").predict(docs)
        return [get_span_model(model).standardise(torch.as_tensor(each)) for each in vectors]

    @cached_property
    def _embeddings(self) -> Tensor:
        batches = minibatch(self.docs, 500)
        return torch.stack([words.mean(0) for batch in batches for words in self._words(batch)])

    def _tuned_embeddings(self) -> Tensor:
        weight = get_span_model(self._ner.model).views.weight.detach()
        return self._embeddings @ weight[:, : self._embeddings.shape[1]].T

    @cached_property
    def _neighbours(self) -> Tensor:
        vectors = normalize(self._embeddings)
        return torch.cat([(b @ vectors.T).topk(151).indices[:, 1:] for b in vectors.split(1000)])

    @cached_property
    def _surprisals(self) -> Tensor:
        return surprisals([doc.text for doc in self.docs])


@torch.no_grad()
def surprisals(texts: list[str]) -> Tensor:
    """The loss at a random 15% of each text's pieces, none of them masked. Shape [texts, 128]."""
    tokenizer = AutoTokenizer.from_pretrained(LANGUAGE_MODEL)
    model = AutoModelForMaskedLM.from_pretrained(LANGUAGE_MODEL)
    pieces = tokenizer(texts, truncation=True, max_length=128).input_ids
    losses, chance = torch.zeros(len(texts), 128), torch.Generator().manual_seed(0)
    for batch in batch_by_length([len(each) for each in pieces], 1024):
        inputs = tokenizer.pad({"input_ids": [pieces[i] for i in batch]}, return_tensors="pt")
        drawn = torch.rand(inputs.input_ids.shape, generator=chance) < 0.15
        texts_at, places = (drawn & inputs.attention_mask.bool()).nonzero().T
        logits = model.lm_head(model.roberta(**inputs).last_hidden_state[texts_at, places])
        loss = cross_entropy(logits, inputs.input_ids[texts_at, places], reduction="none")
        losses[torch.tensor(batch)[texts_at], places] = loss
    return losses


def _centres(vectors: Tensor, count: int, seed: int) -> list[int]:
    """The point nearest to each centre, never the same one twice."""
    points: NDArray = normalize(vectors).numpy()
    clusters = faiss.Kmeans(points.shape[1], count, seed=seed, min_points_per_centroid=1)
    clusters.train(points)
    chosen: list[int] = []
    for nearest in faiss.knn(clusters.centroids, points, count)[1].tolist():
        chosen.append(next(row for row in nearest if row not in chosen))
    return chosen

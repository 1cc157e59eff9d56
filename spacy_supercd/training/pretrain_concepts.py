"""The short stage of pre-training: the concept model, on the adapted encoder's mention vectors."""

import random
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from spacy.util import minibatch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from ..corpus.gold import gold_spans
from ..models.concept_model import ConceptModel
from ..models.layout import Layout
from ..models.transformer import Transformer
from ..taxonomy.concepts import Taxonomy
from ..util import progress, write_atomically
from .query_sampler import QuerySampler, TrainingQuery
from .recipe import Recipe
from .sources import Source

QUERIES_A_STEP = 128
RANDOM_MENTIONS = 256
TEMPERATURE = 0.07


@torch.no_grad()
def encode_mentions(transformer: Transformer, sources: list[Source], checkpoints: Path) -> Tensor:
    """Each gold mention's mean word vector, shape [mentions, width], saved as they come."""
    docs = [doc for source in sources for doc in source.concept_docs if gold_spans(doc)]
    parts = []
    for number, batch in enumerate(progress(list(minibatch(docs, 500)), "Encoding mentions")):
        path = checkpoints / f"mentions-{number}.safetensors"
        if not path.exists():
            layout, spans = Layout(batch), [span for doc in batch for span in gold_spans(doc)]
            vectors = layout.span_means(transformer.encode(layout.sentences), spans)
            write_atomically(path, save({"vectors": vectors}))
        parts.append(load_file(path)["vectors"])
    return torch.cat(parts)


def pretrain_concepts(
    recipe: Recipe, taxonomy: Taxonomy, vectors: Tensor, concepts: Tensor
) -> ConceptModel:
    """Train the extractor and the dual encoder together.

    Args:
        recipe: The settings.
        taxonomy: The concepts.
        vectors: The mentions' mean word vectors. Shape [mentions, width].
        concepts: The most specific concept of each. Shape [mentions].
    """
    steps = recipe.concepts.steps
    torch.manual_seed(recipe.training.seed)
    model = ConceptModel(vectors.shape[1], len(taxonomy))
    model.standardise.observe(vectors)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, steps)
    sampler = QuerySampler(taxonomy, concepts, random.Random(recipe.training.seed))
    is_a = torch.as_tensor(taxonomy.is_a)
    # Of a mention marked "person", nobody said that it is no athlete.
    known = is_a | ~is_a.T
    for _ in progress(range(steps), "Training the concept model"):
        queries = sampler.draw(QUERIES_A_STEP)
        rows = [query.positive for query in queries] + [query.negative for query in queries]
        rows += torch.randint(len(vectors), (RANDOM_MENTIONS,)).tolist()
        mentions, gold = model(vectors[rows]), concepts[rows]
        loss = binary_cross_entropy_with_logits(
            model.extractor(mentions), is_a[gold].float(), known[gold].float(), reduction="sum"
        ) / len(rows)
        if queries:
            loss = loss + _contrastive_loss(model, queries, mentions, is_a[gold])
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return model.eval()


def _contrastive_loss(
    model: ConceptModel, queries: list[TrainingQuery], mentions: Tensor, has: Tensor
) -> Tensor:
    """SuperCD's Equation 4. Mention `i` answers query `i`; `has` is [mentions, concepts]."""
    excluded = [query.excluded for query in queries]
    encoded = model.queries([query.included for query in queries], excluded)
    scores = encoded @ model.keys(mentions).T / TEMPERATURE  # [queries, mentions]
    # Another mention that also answers a query is no negative of it.
    answers = (has[:, [query.included[0] for query in queries]] & ~has[:, excluded]).T
    answers.fill_diagonal_(False)
    return cross_entropy(scores.masked_fill(answers, -torch.inf), torch.arange(len(queries)))

"""A short stage of pre-training: the space in which a user's types are learnt."""

from collections.abc import Sequence

import torch
from spacy.tokens import Doc
from spacy.vocab import Vocab
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout, normalize

from ..corpus.gold import gold_spans
from ..models.layout import Layout
from ..models.type_model import NAME_WIDTH, TypeSpace, spell_label
from ..util import progress
from .concept_labels import ConceptLabels
from .pretrain_spans import SourceModel
from .recipe import Recipe

BATCH = 256
MIN_MENTIONS = 8  # of a concept; fewer say too little of what varies within it
SHARPNESS = 14.0
NAMED_SHARE = 0.7  # the length of a mention's named part, beside its whitened part
TYPICAL = 100  # mentions; a type with more counts no more towards what varies within a type

Texts = tuple[str, ...]  # what is true of a mention, the most specific first


def describe_mentions(labelled: ConceptLabels) -> list[Texts]:
    """For each gold mention: its label, then the names and definitions of its concepts."""
    taxonomy, concepts = labelled.numbered(MIN_MENTIONS)
    labels = [
        # A sense key says nothing that its concept does not.
        [] if source.settings.concepts == "wordnet" else [" ".join(spell_label(span.label_))]
        for source in labelled.sources
        for doc in source.concept_docs
        for span in gold_spans(doc)
    ]
    lines = [[c, *taxonomy.ancestors(c)] for c in range(len(taxonomy))] + [[]]  # -1 has none
    own = [[concept.name, *filter(None, [concept.definition])] for concept in taxonomy.concepts]
    return [
        (*label, *(text for each in lines[concept] for text in own[each]))
        for label, concept in zip(labels, concepts.tolist(), strict=True)
    ]


def pretrain_types(
    recipe: Recipe, model: SourceModel, vectors: Tensor, described: Sequence[Texts]
) -> TypeSpace:
    """Whiten what varies within a type, and learn to match mentions with what is true of them.

    Args:
        recipe: The settings.
        model: The trained encoder and span model.
        vectors: The mentions' mean word vectors. Shape [mentions, width].
        described: What `describe_mentions` says of each.
    """
    torch.manual_seed(recipe.training.seed)
    kinds = {each: number for number, each in enumerate(sorted(set(filter(None, described))))}
    texts = {text: number for number, text in enumerate(sorted({t for k in kinds for t in k}))}
    odds = torch.zeros(len(kinds), len(texts))  # of drawing a text for a mention of a kind
    for kind, number in kinds.items():
        odds[number, [texts[text] for text in kind]] = 1
        odds[number, texts[kind[0]]] = len(kind) / 2
    members = torch.tensor([kinds[each] for each in described if each])
    mentions = model.spans.standardise(vectors[[bool(each) for each in described]])
    matcher, names = _match(mentions, members, _encode(model, list(texts)), odds, recipe)

    space = TypeSpace(vectors.shape[1])
    whitener = _whitener(mentions, members)
    with torch.no_grad():
        parts = [(whitener, 1.0), (matcher, NAMED_SHARE)]
        scaled = [(part, share / part(mentions).norm(dim=1).mean()) for part, share in parts]
        space.mentions.weight.copy_(torch.cat([part.weight * scale for part, scale in scaled]))
        space.mentions.bias.copy_(torch.cat([part.bias * scale for part, scale in scaled]))
    space.names.load_state_dict(names.state_dict())
    return space


@torch.no_grad()
def _encode(model: SourceModel, texts: list[str]) -> Tensor:
    """Each text's mean word vector, standardised. Shape [texts, width]."""
    vocab = Vocab()
    docs = [Doc(vocab, words=text.split()) for text in texts]
    layout = Layout(docs)
    words = model.transformer.encode(layout.sentences)
    return model.spans.standardise(layout.span_means(words, [doc[:] for doc in docs]))


@torch.no_grad()
def _whitener(mentions: Tensor, members: Tensor) -> nn.Linear:
    """Shrinks the directions in which the mentions of one type differ."""
    counts, width = members.bincount()[:, None], mentions.shape[1]
    means = mentions.new_zeros(len(counts), width).index_add_(0, members, mentions) / counts
    within = (mentions - means[members]) * (TYPICAL / counts[members]).clamp(max=1).sqrt()
    variances, directions = torch.linalg.eigh(within.T @ within)
    layer = nn.Linear(width, width)
    layer.weight.copy_((directions / (variances / variances.mean() + 1).sqrt()).T)
    layer.bias.copy_(-layer.weight @ mentions.mean(0))
    return layer


def _match(
    mentions: Tensor, members: Tensor, texts: Tensor, odds: Tensor, recipe: Recipe
) -> tuple[nn.Linear, nn.Linear]:
    """Train a map for mentions and one for texts, against the other texts of a batch."""
    steps = recipe.concepts.steps // 2
    maps = nn.ModuleList(nn.Linear(mentions.shape[1], NAME_WIDTH) for _ in range(2))
    optimizer = torch.optim.AdamW(maps.parameters(), 2e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, steps)
    shares = members.bincount()[members] ** -0.3  # rare types get more than their share
    for _ in progress(range(steps), "Training the type space"):
        rows = shares.multinomial(BATCH, replacement=True)
        drawn, answers = odds[members[rows]].multinomial(1)[:, 0].unique(return_inverse=True)
        keys = normalize(maps[0](dropout(mentions[rows], 0.2)))
        scores = SHARPNESS * keys @ normalize(maps[1](dropout(texts[drawn], 0.3))).T
        # Another text that is true of a mention is no negative of it.
        also_true = odds[members[rows]][:, drawn] > 0
        also_true[torch.arange(BATCH), answers] = False
        cross_entropy(scores.masked_fill(also_true, -torch.inf), answers).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return maps[0], maps[1]  # type: ignore[return-value]

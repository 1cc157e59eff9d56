"""The long stage of pre-training: the adapter and the span model, on the source corpora."""

import logging
import random
from collections import defaultdict
from itertools import accumulate
from pathlib import Path

import torch
from safetensors.torch import load, save
from spacy.tokens import Doc
from spacy.util import minibatch
from thinc.api import get_torch_default_device
from torch import Tensor, nn
from torch.optim import Optimizer

from ..corpus.gold import annotated_labels, gold_spans
from ..errors import SupercdError
from ..models.adapter import attach_adapter
from ..models.layout import Layout
from ..models.loss import Targets, span_loss
from ..models.span_model import WIDTHS, SpanModel
from ..models.starter import Starter
from ..models.transformer import Transformer, batch_by_length, has_bfloat16
from ..models.type_model import growing_sums
from ..util import progress, write_atomically
from .recipe import Recipe
from .sources import Source

BATCHES_A_STEP = 2  # each batch is from one corpus, and a step should see more than one
WARM_UP = 0.04
TYPE_GAIN = 4.0  # the types start from zero, so they should learn faster than the rest
DRIFT = 0.005  # how far one batch moves the statistics of word vectors, once they have settled
MENTION_WEIGHT = 2.0  # a starter should lean to recall: a user's types are not its corpora's

logger = logging.getLogger("spacy_supercd")

Batch = tuple[int, list[Doc]]  # the number of a source, and some of its Docs


class SourceTypes(nn.Linear):
    """The source corpora's types, from a span's mean vector. No starter keeps them."""

    def reset_parameters(self) -> None:
        """Start undecided."""
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, words: Tensor, max_width: int) -> Tensor:  # type: ignore[override]
        """From word vectors, [words, width], to logits, [words, max_width, types]."""
        sums = growing_sums(TYPE_GAIN * super().forward(words), max_width)
        return torch.stack([total / width for width, total in enumerate(sums, 1)], dim=1)


class SourceModel(nn.Module):
    """An adapted encoder under one span model, which has a set of types for each corpus."""

    def __init__(self, recipe: Recipe, sources: list[Source]) -> None:
        super().__init__()
        encoder = recipe.encoder
        self.sources = sources
        downloaded = Transformer.download(encoder.name, encoder.layers, encoder.revision)
        self.transformer = downloaded.for_training()
        for part in self.transformer.network.modules():
            if self.transformer.mixed and isinstance(part, nn.Linear):
                part.bfloat16()  # once, rather than for each batch
        self.adapter = attach_adapter(
            self.transformer.network, encoder.rank, encoder.first_adapted_layer
        )
        self.detectors = list(dict.fromkeys(source.settings.detector for source in sources))
        types = [len(source.labels) + 1 for source in sources]
        self.columns = list(accumulate(types, initial=len(self.detectors)))
        width = self.transformer.width
        self.spans = SpanModel(
            width, recipe.spans, detectors=len(self.detectors), types=SourceTypes(width, sum(types))
        )

    def move(self, device: torch.device) -> "SourceModel":
        """Like `to`, with the encoder, which is no part of this module as it is never saved."""
        if not has_bfloat16(device):
            self.transformer.network.float()
            self.transformer.mixed = False
        self.transformer.network.to(device)
        return self.to(device)

    def start_from(self, starter: Starter) -> None:
        """Take over a starter's adapter and span model, and the detectors that share a name."""
        spans, theirs = self.spans.state_dict(), starter.manifest.detectors
        try:
            self.adapter.load_state_dict(starter.part("adapter"))
            for name, weight in starter.part("spans").items():
                if name.startswith("detectors."):
                    for each in set(theirs) & set(self.detectors):
                        spans[name][self.detectors.index(each)] = weight[theirs.index(each)]
                else:
                    spans[name].copy_(weight)
        except RuntimeError:
            raise SupercdError(
                "training.start needs the [encoder] and [spans] settings that it was made with."
            ) from None

    def forward(self, batch: Batch, statistics_weight: float) -> Tensor:
        """The loss of a batch. The adapter moves the word vectors, so their statistics follow."""
        number, docs = batch
        source, layout = self.sources[number], Layout(docs)
        words = self.transformer.encode(layout.sentences)
        self.spans.standardise.observe(words, statistics_weight)
        gold = [gold_spans(doc) for doc in docs]
        max_width = max([WIDTHS, *(len(span) for spans in gold for span in spans)])
        logits = self.spans(words, layout.lengths, max_width)
        known = [annotated_labels(doc, source.labels) for doc in docs]
        targets = Targets.build(layout, source.labels, max_width, gold, known)
        for doc, labels in enumerate(known):
            # A complete annotation rules out other mentions, which keeps the detector honest.
            complete = labels == source.labels and not source.settings.partial
            targets.annotated[layout.rows(doc), -1] = complete
        mention = logits[..., self.detectors.index(source.settings.detector)]
        types = logits[..., self.columns[number] : self.columns[number + 1]]
        return span_loss(mention, types, targets, MENTION_WEIGHT)


def pretrain_spans(recipe: Recipe, sources: list[Source], checkpoint: Path) -> SourceModel:
    """Train, from the checkpoint if there is one, to the weights an unbroken run would reach."""
    settings = recipe.training
    sources = [source for source in sources if source.docs]
    torch.manual_seed(settings.seed)
    model = SourceModel(recipe, sources).move(get_torch_default_device())
    if settings.start:
        model.start_from(Starter(settings.start))
    optimizer = torch.optim.AdamW(
        [{"params": model.adapter.parameters()}, {"params": model.spans.parameters()}]
    )
    steps = list(minibatch(_batches(recipe, sources, model.transformer), BATCHES_A_STEP))
    done = 0
    if checkpoint.exists():
        done = _resume(checkpoint, model, optimizer)
        logger.info("Resuming after step %d of %d", done, len(steps))
    losses = []
    for step in progress(range(done, len(steps)), "Training the span model"):
        torch.manual_seed(settings.seed + step)
        share = min((step + 1) / (WARM_UP * len(steps)), 1 - step / len(steps))
        optimizer.param_groups[0]["lr"] = share * settings.adapter_rate
        optimizer.param_groups[1]["lr"] = share * settings.span_rate
        drift = DRIFT if settings.start else max(1 / (step + 1), DRIFT)
        for batch in steps[step]:
            loss = model(batch, drift) / settings.batch_pieces
            loss.backward()
            losses.append(loss.item())
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        done = step + 1
        if done % settings.checkpoint_every == 0 or done == len(steps):
            _save(checkpoint, model, optimizer, done)
            logger.info("Step %d of %d: loss %.4f", done, len(steps), sum(losses) / len(losses))
            losses.clear()
    return model.eval()


def _save(checkpoint: Path, model: nn.Module, optimizer: Optimizer, done: int) -> None:
    moments = {
        f"optimizer.{number}.{name}": value
        for number, state in optimizer.state_dict()["state"].items()
        for name, value in state.items()
    }
    write_atomically(
        checkpoint,
        save(
            {
                **{k: v.clone() for k, v in model.state_dict().items()},
                **moments,
                "done": torch.tensor(done),
            }
        ),
    )


def _resume(checkpoint: Path, model: nn.Module, optimizer: Optimizer) -> int:
    """Returns the number of steps that are done."""
    saved, moments = load(checkpoint.read_bytes()), defaultdict[int, dict](dict)
    model.load_state_dict({name: saved[name] for name in model.state_dict()})
    for key, value in saved.items():
        if key.startswith("optimizer."):
            _, number, name = key.split(".")
            moments[int(number)][name] = value
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    return int(saved["done"])


def _batches(recipe: Recipe, sources: list[Source], transformer: Transformer) -> list[Batch]:
    batches = []
    for number, source in enumerate(sources):
        texts = [" ".join(token.text for token in doc) for doc in source.docs]
        lengths = [len(ids) for ids in transformer.tokenizer(texts, verbose=False)["input_ids"]]
        for batch in batch_by_length(lengths, recipe.training.batch_pieces):
            batches.append((number, [source.docs[i] for i in batch]))
    rng = random.Random(recipe.training.seed)
    return [b for _ in range(recipe.training.epochs) for b in rng.sample(batches, len(batches))]

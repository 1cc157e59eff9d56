"""`bsr_span_ner`: a trainable span-based entity recogniser."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import srsly
import torch
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc, Span, SpanGroup
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.training.batchers import minibatch_by_words
from spacy.vocab import Vocab
from thinc.api import Optimizer, set_dropout_rate, torch2xp, xp2torch
from thinc.types import Floats3d

from ..errors import SupercdError, too_new
from ..models.bsr import BSR, Sample, add_type, get_span_model, listens
from ..models.encoder import loading_weights
from ..models.layout import Layout
from ..models.loss import span_loss
from ..models.passages import BATCH, batch_passages
from ..models.span_model import WIDTHS, SpanModel
from ..models.threads import one_thread, share_cores
from ..models.type_model import spell_label
from . import census
from .decoding import Candidate, Grid, flat, nested
from .examples import aligned_gold, build_targets, cut_long

FORMAT = 1  # of a saved component
DOUBT = 0.05  # the least probability at which a span is worth a second look
SAMPLE_SHOTS = 5  # spans of each label that the first batch holds, however rare the label
SAMPLE_TOKENS = 8192
FEW_WORDS = 100  # too few for a second thread to help the span model

logger = logging.getLogger("spacy_supercd")


class SpanNER(TrainablePipe):
    """Scores every span of a text, and writes `doc.ents` and scored, nested `doc.spans`.

    Entities that a Doc already has stay. How wide a span may be follows from the examples.
    """

    def __init__(
        self,
        vocab: Vocab,
        model: BSR,
        name: str = "bsr_span_ner",
        *,
        spans_key: str,
        threshold: float,
        descriptions: Mapping[str, str],
        scorer: Callable | None,
    ) -> None:
        if not 0 <= threshold <= 1:
            raise SupercdError(f"threshold must be from 0 to 1, not {threshold}")
        self.vocab = vocab
        self.model = model
        self.name = name
        self.scorer = scorer
        self.descriptions = descriptions
        self.cfg: dict[str, Any] = {
            "format": FORMAT,
            "labels": [],
            "max_width": WIDTHS,
            "leniency": [],
            "spans_key": spans_key,
            "threshold": threshold,
        }

    @property
    def key(self) -> str:
        """Where in `doc.spans` the component writes."""
        return self.cfg["spans_key"]

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that the component predicts."""
        return tuple(self.cfg["labels"])

    @property
    def label_data(self) -> list[str]:
        """The labels, for `spacy init labels`."""
        return list(self.labels)

    @property
    def is_initialized(self) -> bool:
        """Whether there is a model to run."""
        return isinstance(get_span_model(self.model), SpanModel)

    def add_label(self, label: str) -> int:
        """Returns 0 if it was there, else 1. A trained component's predictions stay as they are."""
        if label in self.labels:
            return 0
        if self.is_initialized:
            add_type(self.model)
            self.cfg["leniency"].insert(-1, 0.0)
        self.cfg["labels"].append(label)
        return 1

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
    ) -> None:
        """Start afresh, with `labels` or else those of the examples and of `add_label`."""
        validate_get_examples(get_examples, "SpanNER.initialize")
        added = () if self.is_initialized else self.labels
        widths, keys, firsts = defaultdict[str, list[int]](list), set[str](), {}
        for number, example in enumerate(self._short(get_examples())):
            keys.update(example.reference.spans)
            for span in aligned_gold(example, self.key):
                widths[span.label_].append(len(span))
                if len(widths[span.label_]) <= SAMPLE_SHOTS:
                    firsts[number] = example
        labels = list(labels or sorted({*added, *widths}))
        if not labels or not all(labels):
            raise SupercdError(
                f"{self.name} needs examples with labelled spans in doc.spans[{self.key!r}] or "
                f"doc.ents. Their span groups are {sorted(keys)}."
            )
        max_width = census.max_width(widths)
        rest = (
            each
            for n, each in enumerate(self._short(get_examples()))
            if n not in firsts and each.text.strip()
        )
        sample = next(iter(minibatch_by_words(chain(firsts.values(), rest), SAMPLE_TOKENS)))
        layout = Layout([example.predicted for example in sample])
        first = Sample(
            build_targets(sample, layout, labels, max_width, self.key), self._names(labels)
        )
        self.model.initialize(X=(layout, max_width), Y=first)  # type: ignore[arg-type]
        self.cfg.update(
            labels=labels, max_width=max_width, leniency=census.leniency(widths, labels)
        )

    def predict(self, docs: Iterable[Doc]) -> list[list[Candidate]]:
        """Find each Doc's likely and doubtful spans, and change nothing."""
        docs, least = list(docs), min(DOUBT, self.cfg["threshold"])
        found: list[list[Candidate]] = [[] for _ in docs]
        for grid in self.score_spans(docs):
            found[grid.passage.doc] += grid.above(least)
        return found

    def score_spans(self, docs: Sequence[Doc]) -> Iterator[Grid]:
        """The probability of every span with every label, a passage at a time."""
        if not self.is_initialized:
            raise SupercdError(f"{self.name} is untrained: call supercd.fit(nlp, examples) first.")
        share_cores()
        labels, max_width = self.labels, self.cfg["max_width"]
        tokens = BATCH * WIDTHS // max_width
        for passages, layout in batch_passages(docs, tokens, whole=listens(self.model)):
            with one_thread(len(layout) < FEW_WORDS):
                logits = xp2torch(self.model.predict((layout, max_width))).cpu()
                logits += torch.tensor(self.cfg["leniency"])
                joint = logits[..., :1].sigmoid() * logits[..., 1:].softmax(-1)[..., :-1]
                scores = joint.where(layout.candidates(max_width)[..., None], -1).numpy()
            for number, passage in enumerate(passages):
                words = layout.tokens[number] + passage.read.start
                yield Grid(passage, words, labels, scores[layout.rows(number)])

    def set_annotations(self, docs: Iterable[Doc], found: Sequence[list[Candidate]]) -> None:
        """Write the spans that reach the threshold, best first, and the doubts below it."""
        threshold = self.cfg["threshold"]
        for doc, candidates in zip(docs, found, strict=True):
            likely = nested(each for each in candidates if each.score >= threshold)
            spans = [Span(doc, each.start, each.end, each.label) for each in likely]
            attrs = {
                "scores": [each.score for each in likely],
                "doubts": [list(each) for each in candidates if each.score < threshold],
            }
            doc.spans[self.key] = SpanGroup(doc, name=self.key, spans=spans, attrs=attrs)
            doc.set_ents(flat([*doc.ents, *spans]))

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from a batch. Without `sgd`, the gradients wait for `finish_update`."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, "SpanNER.update")
        set_dropout_rate(self.model, drop)
        batches = minibatch_by_words(self._short(examples), BATCH)
        losses[self.name] += sum(map(self._learn, [examples] if listens(self.model) else batches))
        if sgd is not None:
            self.finish_update(sgd)
        return losses

    def get_loss(self, examples: Iterable[Example], scores: Floats3d) -> tuple[float, Floats3d]:
        """The loss per word, and its gradient with respect to the model's output."""
        examples = list(examples)
        layout = Layout([example.predicted for example in examples])
        targets = build_targets(examples, layout, self.labels, scores.shape[1], self.key)
        logits = xp2torch(scores, requires_grad=True)
        loss = span_loss(logits[..., 0], logits[..., 1:], targets) / len(logits)
        return loss.item(), torch2xp(torch.autograd.grad(loss, logits)[0])  # type: ignore[return-value]

    def from_disk(self, path: Any, *, exclude: Iterable[str] = ()) -> "SpanNER":
        """Load the weights and labels. The config's settings win over the saved ones."""
        with self._loading(srsly.read_json(Path(path, "cfg")), where=path):
            return super().from_disk(path, exclude=exclude)

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "SpanNER":
        """Load the weights and labels. The config's settings win over the saved ones."""
        parts: Any = srsly.msgpack_loads(bytes_data)
        with self._loading(json.loads(parts["cfg"]), where=self.name):
            return super().from_bytes(bytes_data, exclude=exclude)

    @contextmanager
    def _loading(self, saved: Any, where: object) -> Iterator[None]:
        if saved["format"] > FORMAT:
            raise SupercdError(f"{where}: {too_new(saved['format'])}")
        settings = {name: self.cfg[name] for name in ("spans_key", "threshold")}
        with loading_weights(self.model):
            yield
        self.cfg.update(settings)

    def _learn(self, examples: list[Example]) -> float:
        """Add a batch's gradients, and return its loss."""
        if not len(layout := Layout([example.predicted for example in examples])):
            return 0.0
        # A component that was sourced from another pipeline is never initialised.
        gold = [span for example in examples for span in aligned_gold(example, self.key)]
        for label in sorted({span.label_ for span in gold}):
            self.add_label(label)
        widest = max(map(len, gold), default=0)
        self.cfg["max_width"] = max(self.cfg["max_width"], widest)
        # Time goes with width, and spans much wider than a batch's own teach little.
        width = min(max(WIDTHS, 2 * widest), self.cfg["max_width"])
        logits, backprop = self.model.begin_update((layout, width))
        loss, d_logits = self.get_loss(examples, logits)
        backprop(d_logits)
        return loss

    def _names(self, labels: Sequence[str]) -> list[list[list[str]]]:
        """The words of each label's name, and of its description if it has one."""
        if unused := sorted(set(self.descriptions) - set(labels)):
            logger.warning("%s are described, but the labels are %s", unused, list(labels))
        texts = ([spell_label(each), self.descriptions.get(each, "").split()] for each in labels)
        return [[words for words in each if words] for each in texts]

    def _short(self, examples: Iterable[Example]) -> Iterable[Example]:
        """A listener's vectors are those of whole Docs."""
        return examples if listens(self.model) else cut_long(examples, self.key)

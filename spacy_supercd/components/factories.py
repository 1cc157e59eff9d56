"""The entry points of the components. Every `spacy.blank()` imports this, so it imports little."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.pipeline import Pipe
from thinc.api import Model


@Language.factory(
    "bsr_span_ner",
    assigns=["doc.ents", "doc.spans", "token.ent_iob", "token.ent_type"],
    default_config={
        "model": {"@architectures": "spacy-supercd.StarterBSR.v1", "starter": "auto"},
        "spans_key": "sc",
        "threshold": 0.5,
        "descriptions": {},
        "precision": "auto",
        "scorer": {"@scorers": "spacy-supercd.span_scorer.v1"},
    },
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_span_ner(
    nlp: Language,
    name: str,
    model: Model,
    spans_key: str,
    threshold: float,
    descriptions: dict[str, str],
    precision: str,
    scorer: Callable[..., dict[str, Any]] | None,
) -> Pipe:
    """Build a `SpanNER`."""
    from ..models.encoder import set_precision
    from .span_ner import SpanNER

    set_precision(model, precision)
    return SpanNER(
        nlp.vocab,
        model,
        name,
        spans_key=spans_key,
        threshold=float(threshold),
        descriptions=descriptions,
        scorer=scorer,
    )


@Language.factory(
    "superposition_retriever",
    assigns=["doc.spans"],
    default_config={
        "starter": "auto",
        "spans_key": "concepts",
        "precision": "auto",
        "strategy": {"@misc": "spacy-supercd.SuperpositionStrategy.v1"},
    },
)
def make_retriever(
    nlp: Language, name: str, starter: str, spans_key: str, precision: str, strategy: Callable
) -> Pipe:
    """Build a `SuperpositionRetriever`."""
    from .retriever import SuperpositionRetriever

    return SuperpositionRetriever(
        nlp, name, starter=starter, spans_key=spans_key, precision=precision, strategy=strategy
    )

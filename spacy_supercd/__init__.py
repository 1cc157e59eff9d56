"""A named-entity recogniser for your own types, from a handful of examples."""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import SupercdError

if TYPE_CHECKING:
    from .corpus.readers import read_docs
    from .models.encoder import reuse_features
    from .training.evaluation import evaluate
    from .training.fit import fit
    from .training.fit_starter import fit_starter
    from .training.sampling import keep_labels, sample_support

__all__ = [
    "SupercdError",
    "evaluate",
    "fit",
    "fit_starter",
    "keep_labels",
    "read_docs",
    "reuse_features",
    "sample_support",
]

_MODULES = {
    "evaluate": ".training.evaluation",
    "fit": ".training.fit",
    "fit_starter": ".training.fit_starter",
    "keep_labels": ".training.sampling",
    "read_docs": ".corpus.readers",
    "reuse_features": ".models.encoder",
    "sample_support": ".training.sampling",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `spacy.blank()` and `supercd --help` stay quick."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)

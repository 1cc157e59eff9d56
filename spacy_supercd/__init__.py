"""A named-entity recogniser for your own types, from a handful of examples."""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import SupercdError

if TYPE_CHECKING:
    from .corpus.readers import read_docs
    from .training.evaluation import evaluate
    from .training.fit import fit

__all__ = ["SupercdError", "evaluate", "fit", "read_docs"]

_MODULES = {
    "evaluate": ".training.evaluation",
    "fit": ".training.fit",
    "read_docs": ".corpus.readers",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `spacy.blank()` and `supercd --help` stay quick."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)

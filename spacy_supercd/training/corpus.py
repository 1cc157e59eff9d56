"""A corpus reader that gives `spacy train` whatever `read_docs` can read."""

from collections.abc import Callable, Iterator
from functools import partial

from spacy.language import Language
from spacy.training import Example

from ..corpus.gold import bare_copy
from ..corpus.readers import read_docs
from ..errors import SupercdError


def make_corpus(path: str | None) -> Callable[[Language], Iterator[Example]]:
    """`spacy-supercd.Corpus.v1`. It keeps a file's tokens, and its words out of the pipeline."""
    if path is None:
        raise SupercdError("Name the annotated files: --paths.train FILE --paths.dev FILE")
    return partial(_read_examples, path)


def _read_examples(path: str, nlp: Language) -> Iterator[Example]:
    for doc in read_docs(path, nlp, annotated=True):
        yield Example(bare_copy(doc, doc.vocab), doc)

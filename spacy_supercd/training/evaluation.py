"""Score a pipeline on annotated Docs."""

from collections.abc import Iterable, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..components.scoring import score_examples
from ..corpus.gold import as_docs, bare_copy, is_annotated
from ..corpus.private import private
from ..errors import SupercdError
from ..util import progress


def evaluate(nlp: Language, examples: Iterable[Doc | Example]) -> dict[str, Any]:
    """Run the pipeline on the Docs' own tokens, and return spaCy's `ents_*` and `spans_sc_*`."""
    docs = as_docs(examples)
    if not any(map(is_annotated, docs)):
        raise SupercdError(
            'evaluate needs texts that are annotated in doc.spans["sc"] or doc.ents.'
        )
    return score_examples(map(Example, predict(nlp, docs), docs))


def predict(nlp: Language, docs: Sequence[Doc]) -> Iterable[Doc]:
    """Run the pipeline on bare copies of the Docs, and keep their words out of its vocab."""
    nlp = private(nlp)
    done = nlp.pipe((bare_copy(doc, nlp.vocab) for doc in docs), batch_size=256)
    return progress(done, "Evaluating", total=len(docs))

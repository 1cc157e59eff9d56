"""Score a pipeline on annotated Docs."""

from collections.abc import Iterable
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
    nlp = private(nlp)
    predicted = nlp.pipe((bare_copy(doc, nlp.vocab) for doc in docs), batch_size=256)
    predicted_docs = progress(predicted, "Evaluating", total=len(docs))
    return score_examples(map(Example, predicted_docs, docs))

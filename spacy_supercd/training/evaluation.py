"""Score a pipeline on annotated Docs."""

from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..components.scoring import score_examples
from ..corpus.gold import bare_copy
from ..util import progress


def evaluate(nlp: Language, docs: Sequence[Doc]) -> dict[str, Any]:
    """Run the pipeline on the Docs' own tokens, and return spaCy's `ents_*` and `spans_sc_*`."""
    predicted = nlp.pipe((bare_copy(doc, nlp.vocab) for doc in docs), batch_size=256)
    predicted_docs = progress(predicted, "Evaluating", total=len(docs))
    return score_examples(map(Example, predicted_docs, docs))

"""What F1 does when sentences are joined into documents, and when a label is added late."""

from functools import partial

from common import Bench, Result, new_pipeline, print_row, spread
from spacy.tokens import Doc
from spacy.util import minibatch

import spacy_supercd as supercd

CORPORA = ["conll", "crossner_ai", "wnut17"]
TEST_SENTENCES = 400
DOCUMENT_SENTENCES = 20


def run(train: list[Doc], test: list[Doc], seed: int) -> Result:
    """Each seed holds back another label. Its examples are then annotated for it alone."""
    nlp = new_pipeline()

    def f1(docs: list[Doc]) -> float:
        return 100 * supercd.evaluate(nlp, docs)["ents_f"]

    labels = sorted({span.label_ for doc in train for span in doc.spans["sc"]})
    late = labels.pop(seed % len(labels))
    first = supercd.sample_support(train, 5, labels=labels, seed=seed)
    test = supercd.keep_labels(test, labels)
    supercd.fit(nlp, first, seed=seed)
    before = f1(test)
    documents = [Doc.from_docs(docs) for docs in minibatch(test, DOCUMENT_SENTENCES)]
    joined = f1(documents)
    supercd.fit(nlp, first + supercd.sample_support(train, 5, labels=[late], seed=seed), seed=seed)
    return {"f1": before, "documents": joined - before, "late": f1(test) - before}


def main() -> None:
    """Print the table."""
    bench = Bench(__doc__)
    print_row("Corpus", "F1", "Change on documents", "Change after a late label")
    for corpus in filter(bench.wants, CORPORA):
        train, test = bench.read(corpus, "train"), bench.read(corpus, "test")[:TEST_SENTENCES]
        results = bench.repeat(f"stability/{corpus}", partial(run, train, test))
        print_row(corpus, *(spread(results, key) for key in ("f1", "documents", "late")))


if __name__ == "__main__":
    with supercd.reuse_features():
        main()

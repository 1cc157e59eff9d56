import pytest
import spacy
from spacy.tokens import Span

import spacy_supercd as supercd
from spacy_supercd.models.starter import Starter


def pipeline(starter):
    nlp = spacy.blank("en")
    nlp.add_pipe("bsr_span_ner", config={"model": {"starter": str(starter)}})
    return nlp


@pytest.fixture(scope="module")
def domain_starter(tiny_starter, sample, tmp_path_factory, run):
    folder = tmp_path_factory.mktemp("domain")
    command = ["-m", "spacy_supercd", "fit-starter", sample / "seeds.jsonl", folder]
    assert "Wrote a starter" in run(*command, "--starter", tiny_starter).stdout
    return folder


def test_what_a_source_taught_carries_over_to_labels_of_other_names(
    domain_starter, tiny_starter, sample, blank
):
    docs = list(supercd.read_docs(sample / "seeds.jsonl", blank))
    for doc in docs:
        doc.spans["sc"] = [Span(doc, s.start, s.end, s.label_[::-1]) for s in doc.spans["sc"]]
    scores = []
    for nlp in (pipeline(tiny_starter), pipeline(domain_starter)):
        supercd.fit(nlp, supercd.sample_support(docs, 1))
        scores.append(supercd.evaluate(nlp, docs)["ents_f"])
    assert scores[1] > 1.2 * scores[0]
    loaded = pipeline("auto").from_bytes(nlp.to_bytes())
    assert supercd.evaluate(loaded, docs)["ents_f"] == scores[1]


def test_the_new_starter_keeps_the_encoder_and_serves_the_retriever(
    domain_starter, tiny_starter, seeds, blank
):
    old, new = (Starter.find(each, "en") for each in (tiny_starter, domain_starter))
    assert new.encoder_fingerprint == old.encoder_fingerprint
    retriever = blank.create_pipe(
        "superposition_retriever", config={"starter": str(domain_starter)}
    )
    assert len(retriever.select(seeds[::2], seeds[1::2], budget=2)) == 2


def test_a_second_source_is_refused_rather_than_replacing_the_first(
    domain_starter, seeds, tmp_path
):
    with pytest.raises(supercd.SupercdError, match="has learnt a source corpus already"):
        supercd.fit_starter(pipeline(domain_starter), seeds, tmp_path)

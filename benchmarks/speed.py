"""Time `fit`, and `nlp.pipe` beside spaCy's `ner` on roberta-base with its default batching."""

import random
import time

import spacy
import torch
from common import corpus_argument, seed_sets
from spacy.cli.init_config import init_config
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

import spacy_supercd as supercd


def spacy_ner(examples: list[Doc]) -> Language:
    """The transformer pipeline of `spacy init config`. It is untrained, which costs no time."""
    config = init_config(lang="en", pipeline=["ner"], optimize="accuracy", gpu=True)
    config["components"]["transformer"]["model"]["name"] = "FacebookAI/roberta-base"
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    for doc in examples:
        doc.set_ents(doc.spans["sc"])
    nlp.initialize(lambda: [Example(nlp.make_doc(doc.text), doc) for doc in examples])
    return nlp


def words_a_second(nlp: Language, texts: list[str]) -> float:
    """Tokenise and annotate the texts, after a warm-up."""
    list(nlp.pipe(texts[:8]))
    start = time.perf_counter()
    list(nlp.pipe(texts))
    return sum(len(text.split()) for text in texts) / (time.perf_counter() - start)


def main() -> None:
    """Fit on seed set 0 and as many random sentences again, then run on the test file."""
    corpus = corpus_argument(__doc__)
    nlp = spacy.blank("en")
    nlp.add_pipe("bsr_span_ner")
    train, chosen = list(supercd.read_docs(corpus / "train.jsonl.gz", nlp)), seed_sets(corpus)[0]
    others = random.Random(0).sample(sorted(set(range(len(train))) - set(chosen)), len(chosen))
    examples = [train[i] for i in chosen + others]
    start = time.perf_counter()
    supercd.fit(nlp, examples)
    print(
        f"fit on {len(examples)} sentences: {time.perf_counter() - start:.1f} s, loading included"
    )

    texts = [doc.text for doc in supercd.read_docs(corpus / "test.jsonl.gz", nlp)]
    ours, peer = words_a_second(nlp, texts), words_a_second(spacy_ner(examples), texts)
    print(f"nlp.pipe: {ours:.0f} words a second; spaCy's ner: {peer:.0f}; {ours / peer:.2f} times")
    native = torch.cpu._is_avx512_bf16_supported()
    print(f"{torch.get_num_threads()} threads, in {'bfloat16' if native else 'float32'}")


if __name__ == "__main__":
    main()

"""Time `fit`, and `nlp.pipe` beside spaCy's `ner` on roberta-base with its default batching."""

import time

import torch
from common import Bench, new_pipeline
from peers import spacy_ner
from spacy.language import Language

import spacy_supercd as supercd

CORPUS = "wnut17"


def words_a_second(nlp: Language, texts: list[str]) -> float:
    """Tokenise and annotate the texts, after a warm-up."""
    list(nlp.pipe(texts[:8]))
    start = time.perf_counter()
    list(nlp.pipe(texts))
    return sum(len(text.split()) for text in texts) / (time.perf_counter() - start)


def main() -> None:
    """Fit on seed set 0 and as many random sentences again, then run on the test file."""
    bench, nlp = Bench(__doc__), new_pipeline()
    examples = bench.paper_examples(CORPUS, bench.read(CORPUS, "train"), seed=0)
    start = time.perf_counter()
    supercd.fit(nlp, examples)
    print(
        f"fit on {len(examples)} sentences: {time.perf_counter() - start:.1f} s, loading included"
    )

    texts = [doc.text for doc in bench.read(CORPUS, "test")]
    untrained, _ = spacy_ner(examples)  # training would not change its speed
    ours, peer = words_a_second(nlp, texts), words_a_second(untrained, texts)
    print(f"nlp.pipe: {ours:.0f} words a second; spaCy's ner: {peer:.0f}; {ours / peer:.2f} times")
    native = torch.cpu._is_avx512_bf16_supported()
    print(f"{torch.get_num_threads()} threads, in {'bfloat16' if native else 'float32'}")


if __name__ == "__main__":
    main()

"""Time and memory as pools, documents and streams grow, and the compressed index's recall."""

from collections.abc import Callable
from pathlib import Path
from statistics import mean, median

import numpy
import spacy
from common import Bench, Result, print_row
from pools import index_synthetically, make_project, numbered, real_texts
from timing import SUPERCD, describe, measure, measure_call, seconds

from spacy_supercd.project import asking
from spacy_supercd.project.folder import Project
from spacy_supercd.retrieval.evidence import Evidence
from spacy_supercd.retrieval.index import search_exactly
from spacy_supercd.retrieval.pool import ENCODED
from spacy_supercd.retrieval.search import probes

REAL = (3000, 30_000)  # sentences
HUGE = 1_000_000
TOP = 100


def select(folder: str) -> Result:
    """The median of three selections of 30, after one that loads the models."""
    project = Project(Path(folder))
    retriever, examples = project.pipelines.retriever(project.models.load()), project.examples()
    times = [seconds(retriever.select, examples[n:], project.pool_path) for n in range(4)]
    return {"seconds": median(times[1:])}


def recall(folder: str) -> Result:
    """The share of each query's exact top hits whose sentences an excerpt of the pool holds."""
    project = Project(Path(folder))
    pool = asking.open_pool(project)
    evidence = Evidence.gather(pool.encoder, project.examples())
    queries = probes(pool.encoder, map(evidence.examples, evidence.labels))
    ids, packed = zip(*pool.store.rows(f"SELECT id, mentions FROM {ENCODED}"), strict=True)
    mentions = pool.encoder.unpack(packed)
    exact = numpy.array(ids)[
        mentions.texts[search_exactly(pool.encoder.keys(mentions), queries, TOP)]
    ]
    shares = []
    for query, hits in zip(queries, exact.tolist(), strict=True):
        found = set(pool.search(query[None]))
        shares.append(mean(each in found for each in hits))
    return {
        "recall": mean(shares),
        "least": min(shares),
        "queries": len(queries),
        "mentions": len(mentions),
    }


def run_document(model: str, path: str) -> Result:
    """One call of `nlp`."""
    return {"seconds": seconds(spacy.load(model), Path(path).read_text("utf-8"))}


def main() -> None:
    """Print the table."""
    bench = Bench(__doc__)
    texts = real_texts(bench)

    def row(name: str, run: Callable[[], Result]) -> Result:
        if bench.wants(name):
            result = bench.once(f"scale/{name}", 0, lambda _: run())
            print_row(name, *describe(result))
            return result
        return {}

    print_row("Work", "Time", "Peak memory")
    small, large = (make_project(bench, f"real-{size}", texts[:size]) for size in REAL)
    for size, folder in zip(REAL, (small, large), strict=True):
        row(f"index {size}", lambda f=folder: measure(*SUPERCD, "index", "--all", cwd=f))
    if found := row("recall", lambda: measure_call(recall, large)):
        print({key: found[key] for key in ("recall", "least", "queries", "mentions")})
    huge = make_project(bench, "huge", numbered(texts[: REAL[1]], HUGE))
    row("synthetic vectors", lambda: measure_call(index_synthetically, huge, large))
    row("nothing new", lambda: measure(*SUPERCD, "index", cwd=huge))
    for folder in (small, large, huge):
        measure(*SUPERCD, "train", cwd=folder)
        row(f"select {folder.name}", lambda f=folder: measure_call(select, f))
    fresh = make_project(bench, "fresh", numbered(texts[: REAL[1]], HUGE))
    row("first sample", lambda: measure(*SUPERCD, "index", cwd=fresh))

    model, path = small / "training/model", bench.results.resolve() / "input.txt"
    news = " ".join(doc.text for doc in bench.read("conll", "train"))
    path.write_text(news[:1_000_000], "utf-8")
    row("document", lambda: measure_call(run_document, model, path))
    queries = [doc.text for doc in bench.read("mit_restaurant", "train")]
    for size in (10_000, 100_000):
        source = make_project(bench, f"stream-{size}", numbered(queries, size)) / "assets/texts"
        command = (*SUPERCD, "predict", source, path.with_suffix(".csv"), "--model", model)
        row(f"predict {size}", lambda c=command: measure(*c))


if __name__ == "__main__":
    main()

"""What the benchmarks share: their arguments, the corpora, and results that survive a restart."""

import argparse
import json
import random
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import filter_spans

import spacy_supercd as supercd
from spacy_supercd.corpus.gold import bare_copy
from spacy_supercd.util import write_atomically

THRESHOLDS = [n / 20 for n in range(1, 20)]

Result = dict[str, Any]


class Bench:
    """The corpora and the results folder that the command line names."""

    def __init__(self, description: str | None, seeds: int = 10) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="has a folder for each corpus")
        parser.add_argument("only", nargs="*", help="run only the rows whose name has one of these")
        parser.add_argument("--seeds", type=int, default=seeds)
        parser.add_argument("--results", type=Path, default=Path("results"))
        parser.add_argument("--precision", default="auto", help="for few_shot.py")
        arguments = parser.parse_args()
        self.data, self.results = arguments.data.resolve(), arguments.results
        self.seeds, self.only, self.precision = arguments.seeds, arguments.only, arguments.precision

    def wants(self, row: str) -> bool:
        """Whether the command line asks for a row."""
        return not self.only or any(each in row for each in self.only)

    def read(self, corpus: str, split: str, lang: str = "en") -> list[Doc]:
        """One of a corpus's files."""
        return list(supercd.read_docs(self.data / corpus / f"{split}.jsonl.gz", spacy.blank(lang)))

    def draws(self, corpus: str, name: str) -> list[list]:
        """A corpus's ten fixed `splits` (rows of its training file) or `ways` (labels)."""
        return json.loads((self.data / corpus / f"{name}.json").read_bytes())

    def paper_examples(self, corpus: str, train: list[Doc], seed: int) -> list[Doc]:
        """One of the SuperCD paper's 5-shot seed sets, and as many random sentences again."""
        rows = self.draws(corpus, "splits")[seed]
        rest = sorted(set(range(len(train))) - set(rows))
        return [train[i] for i in rows + random.Random(seed).sample(rest, len(rows))]

    def repeat(self, row: str, run: Callable[[int], Result], seeds: int = 10) -> list[Result]:
        """A row's result for each seed, from the results folder where it is there already."""
        return [self.once(row, seed, run) for seed in range(min(seeds, self.seeds))]

    def once(self, row: str, seed: int, run: Callable[[int], Result]) -> Result:
        """The same, for one seed."""
        path = self.results / row / f"{seed}.json"
        if not path.exists():
            write_atomically(path, json.dumps(run(seed)))
        return json.loads(path.read_bytes())


def new_pipeline(lang: str = "en", starter: str | Path = "auto", **settings: str) -> Language:
    """The recogniser, with default settings."""
    nlp = spacy.blank(lang)
    nlp.add_pipe("bsr_span_ner", config={"model": {"starter": str(starter)}, **settings})
    return nlp


def fit_and_score(nlp: Language, examples: list[Doc], test: list[Doc], seed: int = 0) -> Result:
    """Fit afresh, and score."""
    supercd.fit(nlp, examples, seed=seed)
    return score(nlp, test)


def score(nlp: Language, test: list[Doc]) -> Result:
    """The F1 of `doc.ents`, and what it would be at each other threshold."""
    docs = list(nlp.pipe(bare_copy(doc, nlp.vocab) for doc in test))
    f1 = nlp.get_pipe("bsr_span_ner").score(map(Example, docs, test))["ents_f"]
    verdicts = [each for pair in zip(docs, test, strict=True) for each in _verdicts(*pair)]
    gold = sum(len(filter_spans(doc.spans["sc"])) for doc in test)
    result = {"f1": 100 * f1}
    for threshold in THRESHOLDS:
        kept = [right for probability, right in verdicts if probability >= threshold]
        result[f"at {threshold}"] = 200 * sum(kept) / (len(kept) + gold)
    return result


def _verdicts(doc: Doc, reference: Doc) -> Iterable[tuple[float, bool]]:
    """The probability of each entity that the lowest threshold would give, and if it is right."""
    group = doc.spans["sc"]
    spans = zip(group, group.attrs["scores"], strict=True)
    found = [(span.start, span.end, span.label_, p) for span, p in spans] + group.attrs["doubts"]
    gold = {(span.start, span.end, span.label_) for span in filter_spans(reference.spans["sc"])}
    taken = set()
    for start, end, label, probability in sorted(found, key=lambda each: -each[3]):
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            yield probability, (start, end, label) in gold


def spread(results: list[Result], key: str = "f1") -> str:
    """Such as "54.6 ± 1.2"."""
    values = [result[key] for result in results]
    return f"{mean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")


def effort(results: list[Result]) -> str:
    """The words and the mentions that were annotated."""
    return " / ".join(f"{mean(r[key] for r in results):,.0f}" for key in ("words", "mentions"))


def threshold_gap(results: list[Result]) -> str:
    """What the best threshold for a task, chosen with hindsight, would add to its mean F1."""
    best = max(mean(result[f"at {each}"] for result in results) for each in THRESHOLDS)
    return f"{best - mean(result['f1'] for result in results):.1f}"


def print_row(*cells: object) -> None:
    """A row of a Markdown table."""
    print("|", " | ".join("" if cell is None else str(cell) for cell in cells), "|", flush=True)

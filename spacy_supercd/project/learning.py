"""The steps from annotations to a pipeline. Each can be run again, and says what it did."""

import logging
import subprocess
import sys
import tempfile
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from shutil import move

import spacy
from spacy.cli.package import package as build_package
from spacy.tokens import Doc

from ..corpus.gold import fingerprint, gold_spans
from ..errors import SupercdError
from ..models.starter import Starter
from ..report.page import render_report
from ..report.scores import ESTIMATE, Scores, add_scores, read_history, score_suggestions
from ..training import evaluation
from ..training.fit import fit
from ..util import count, digest, write_atomically
from .folder import Project

logger = logging.getLogger("spacy_supercd")


def train(project: Project) -> str:
    """Train afresh on the seeds and all rounds, unless nothing has changed."""
    examples = project.examples()
    inputs = _inputs(project, examples)
    if project.model_info().get("fingerprint") == inputs:
        return "The pipeline is up to date: it has learnt from every annotation."
    nlp = project.new_pipeline()
    fit(nlp, examples)
    learnt = [each.number for each in project.rounds() if any(each.records())]
    nlp.meta["supercd"] = {
        "fingerprint": inputs,
        "round": max(learnt, default=0),
        "texts": len(examples),
    }
    project.save_model(nlp)
    spans = Counter(span.label_ for doc in examples for span in gold_spans(doc))
    by_label = ", ".join(f"{number} {label}" for label, number in sorted(spans.items()))
    return f"Trained on {count(len(examples), 'text')}, with {by_label}."


def evaluate(project: Project) -> str:
    """Score the pipeline on the test set or, with none, the suggestions against the answers."""
    if not project.test_docs:
        if not (estimates := score_suggestions(project.rounds())):
            return "There is no test set, so scores come once a round is annotated."
        return f"{ESTIMATE}\n{_table(estimates)}"
    info, test_set = project.require_model(), fingerprint(project.test_docs)
    history = _history(project, test_set)
    if not history or history[-1].model != info["fingerprint"]:
        latest = Scores(
            **evaluation.evaluate(spacy.load(project.model_path), project.test_docs),
            round=info["round"],
            texts=info["texts"],
            model=info["fingerprint"],
            test_set=test_set,
        )
        add_scores(project.scores_path, latest)
        history = _history(project, test_set)
    return f"On the {count(len(project.test_docs), 'test text')}:\n{_table(history)}"


def report(project: Project) -> str:
    """Write the scores and the rounds as one web page."""
    path = project.folder / "report.html"
    history = _history(project, fingerprint(project.test_docs))
    write_atomically(path, render_report(project.settings.name, project.rounds(), history))
    return f"Wrote {path}."


def package(project: Project) -> str:
    """Build a wheel of the trained pipeline."""
    model, packages = project.model_path.absolute(), project.folder / "packages"
    if project.require_model()["fingerprint"] != _inputs(project, project.examples()):
        raise SupercdError("The pipeline is out of date. Run `spacy project run train` first.")
    packages.mkdir(exist_ok=True)
    logger.info("Building the wheel, which takes about a minute")
    with tempfile.TemporaryDirectory(dir=packages.absolute()) as scratch:
        build_package(
            model,
            Path(scratch),
            name=project.settings.name,
            version=project.settings.version,
            create_sdist=False,
        )
        (source,) = Path(scratch).iterdir()
        # spaCy's own build step needs the network, and prints every file.
        command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
        built = subprocess.run(command, cwd=source, capture_output=True, text=True)
        if built.returncode:
            raise SupercdError(f"Could not build the wheel:\n{built.stderr}")
        (wheel,) = source.glob("dist/*.whl")
        move(wheel, packages / wheel.name)
    return f"Built {packages / wheel.name}."


def _inputs(project: Project, examples: list[Doc]) -> str:
    """A hash of everything that decides the trained pipeline."""
    starter = Starter.find(project.starter, project.reader.lang)
    setup = [project.config.to_str(), version("spacy-supercd"), starter.fingerprint]
    return digest(repr([*setup, fingerprint(examples)]))


def _history(project: Project, test_set: str) -> list[Scores]:
    """The scores on the test set with this fingerprint."""
    return [each for each in read_history(project.scores_path) if each.test_set == test_set]


def _table(history: list[Scores]) -> str:
    """Each round's scores, then the last one's by label."""
    rows = [
        (f"{each.title} ({count(each.texts, 'text')})", each.ents_p, each.ents_r, each.ents_f)
        for each in history
    ]
    rows += [(f"  {label}", s.p, s.r, s.f) for label, s in history[-1].ents_per_type.items()]
    width = max(len(name) for name, *_ in rows)
    lines = [
        f"{name:{width}}  {100 * p:9.1f}  {100 * r:6.1f}  {100 * f:5.1f}" for name, p, r, f in rows
    ]
    return "\n".join([f"{'':{width}}  Precision  Recall     F1", *lines])

"""Build a wheel of the pipeline in service."""

import logging
import subprocess
import sys
import tempfile
from pathlib import Path
from shutil import move

import spacy
from pydantic import RootModel
from spacy.cli.package import package as build_package

from ..errors import SupercdError
from ..report.scores import clearly_better
from ..util import read_model, write_atomically
from .folder import Project
from .judging import test_scores
from .learning import is_up_to_date
from .models import Kept
from .pipelines import load_pipeline

logger = logging.getLogger("spacy_supercd")


class Built(RootModel):
    """For each name and version that was packaged, the hash of the model's data."""

    root: dict[str, str] = {}


def package(project: Project, *, allow_worse: bool = False) -> str:
    """A version is never given to two models, and a clearly worse model takes `allow_worse`."""
    kept, packages = project.models.require(), project.folder / "packages"
    if not is_up_to_date(project):
        raise SupercdError("The pipeline is out of date. Run `spacy project run train` first.")
    name, version = project.settings.name, project.settings.version or f"0.{kept.number}.0"
    built = read_model(packages / "built.json", Built)
    if built.root.setdefault(f"{name}-{version}", kept.data) != kept.data:
        raise SupercdError(f"Version {version} is another model's. Set a new one in project.yml.")
    _check_labels(project, kept)
    if not allow_worse:
        _refuse_if_worse(project, kept)
    packages.mkdir(exist_ok=True)
    logger.info("Building the wheel, which takes up to a minute")
    with tempfile.TemporaryDirectory(dir=packages.absolute()) as scratch:
        wheel = _build(_assemble(project, Path(scratch)), Path(scratch, "source"), name, version)
        write_atomically(packages / "built.json", built.model_dump_json(indent=1))
        move(wheel, packages / wheel.name)
    done = f"Built {packages / wheel.name} from model {kept.number}."
    beside = "Where an entity of the base overlaps ours, ours is only in doc.spans."
    return f"{done} {beside}" if project.settings.base else done


def _check_labels(project: Project, kept: Kept) -> None:
    own, today, name = set(kept.settings["labels"]), set(project.labels()), project.decisions().name
    reviewed = {
        name(task.reviews) for each in project.rounds() for task in each.tasks if task.reviews
    }
    if stale := sorted(own - today):
        raise SupercdError(
            f"{kept.title} still gives {stale}, which are no labels today. Exclude the rounds that "
            "it did not learn from, and train again."
        )
    if lost := sorted(reviewed & today - own):
        raise SupercdError(
            f"{kept.title} lacks {lost}, which is under review. Finish that round, or exclude it."
        )


def _refuse_if_worse(project: Project, kept: Kept) -> None:
    scored = test_scores(project)
    own = next((scores for each, scores in scored if each.number == kept.number), None)
    better = [
        (scores.overall.f, each.number)
        for each, scores in scored
        if own and each.number < kept.number and clearly_better(scores, own)
    ]
    if own and better:
        f1, number = max(better)
        raise SupercdError(
            f"{kept.title} has {100 * own.overall.f:.1f} F1 on the test set, clearly below the "
            f"{100 * f1:.1f} of model {number}. Run `supercd rollback {number}`, "
            "or `supercd package --allow-worse` to package it all the same."
        )


def _assemble(project: Project, scratch: Path) -> Path:
    """The folder to package. In a base, ours comes last, and leaves earlier entities be."""
    if not project.pipelines.base:
        return project.models.path.absolute()
    base, trained = load_pipeline(project.pipelines.base), spacy.load(project.models.path)
    for name in trained.pipe_names:
        free = f"{name}_{project.settings.name}" if name in base.component_names else name
        base.add_pipe(name, name=free, source=trained)
    base.meta["supercd"] = trained.meta["supercd"]
    base.to_disk(scratch / "pipeline")
    return scratch / "pipeline"


def _build(pipeline: Path, folder: Path, name: str, version: str) -> Path:
    folder.mkdir()
    build_package(pipeline, folder, name=name, version=version, create_sdist=False)
    (source,) = folder.iterdir()
    # spaCy's own build step needs the network, and prints every file.
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    built = subprocess.run(
        command, cwd=source, capture_output=True, encoding="utf-8", errors="replace"
    )
    if built.returncode:
        raise SupercdError(f"Could not build the wheel:\n{built.stderr}")
    (wheel,) = source.glob("dist/*.whl")
    return wheel

"""The whole loop on the bundled sample, with its labels replayed in place of a person."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..annotation.replay import Replay
from ..corpus.readers import read_docs
from ..util import RESOURCES
from . import annotating, asking, learning, reporting
from .folder import Project
from .template import init

ROUNDS = 2
BUDGET = 15


def demo() -> Iterator[str]:
    """Run two rounds in a temporary project, and yield what each step says."""
    files = {
        name: str(RESOURCES / "sample" / f"{name}.jsonl") for name in ("seeds", "texts", "test")
    }
    yield (
        "The sample is model-written and model-labelled. Its seeds leave unclear where each type\n"
        "ends: they show SCHOOL by universities, LANDFORM by mountains and DISH by main courses.\n"
    )
    with tempfile.TemporaryDirectory() as folder:
        init(Path(folder), "en")
        project = Project(Path(folder), budget=BUDGET, **files)
        annotator = Replay(read_docs(files["texts"], project.reader))
        yield asking.index(project)
        yield learning.train(project)
        yield reporting.evaluate(project)
        for _ in range(ROUNDS):
            yield f"\n{asking.retrieve(project)}"
            yield annotating.collect(project, annotator)
            yield learning.train(project)
            yield reporting.evaluate(project)

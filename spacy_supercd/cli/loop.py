"""The commands that project.yml calls. An option that is left out comes from its `vars`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ..project.folder import Project

app = typer.Typer()

Seeds = Annotated[str | None, typer.Option(help="The annotated file or folder to start from.")]
Texts = Annotated[str | None, typer.Option(help="The file or folder of raw text.")]
Test = Annotated[str | None, typer.Option(help="An annotated file that is only scored on.")]
Budget = Annotated[int | None, typer.Option(help="How many texts to pick.")]
Url = Annotated[str | None, typer.Option(help="Your own Doccano server.")]
Name = Annotated[str | None, typer.Option(help="The name of the project.")]
Version = Annotated[str | None, typer.Option(help="The version of the package.")]


def _run(step: Callable[["Project"], str], **overrides: Any) -> None:
    from ..project.folder import Project

    with Project(Path(), **overrides).locked() as project:
        typer.echo(step(project))


@app.command()
def index(texts: Texts = None) -> None:
    """Cut the raw texts into sentences, and encode those that are new."""
    from ..project import asking

    _run(asking.index, texts=texts)


@app.command()
def train(seeds: Seeds = None) -> None:
    """Train a pipeline on the seeds and every annotated text."""
    from ..project import learning

    _run(learning.train, seeds=seeds)


@app.command()
def retrieve(seeds: Seeds = None, test: Test = None, budget: Budget = None) -> None:
    """Pick the texts of the next round, unless a round is open."""
    from ..project import asking

    _run(asking.retrieve, seeds=seeds, test=test, budget=budget)


@app.command()
def push(seeds: Seeds = None, url: Url = None, name: Name = None) -> None:
    """Send the open round to Doccano, with the model's suggestions."""
    from ..project import asking

    _run(asking.push, seeds=seeds, doccano_url=url, name=name)


@app.command()
def pull(seeds: Seeds = None, url: Url = None) -> None:
    """Fetch the texts that were confirmed in Doccano."""
    from ..project import asking

    _run(asking.pull, seeds=seeds, doccano_url=url)


@app.command()
def annotate(seeds: Seeds = None) -> None:
    """Annotate the open round in the terminal."""
    from ..project import asking

    _run(asking.annotate, seeds=seeds)


@app.command()
def close() -> None:
    """Skip the texts that are still pending, so that a new round can start."""
    from ..project import asking

    _run(asking.close)


@app.command()
def evaluate(test: Test = None) -> None:
    """Score the pipeline."""
    from ..project import learning

    _run(learning.evaluate, test=test)


@app.command()
def report(name: Name = None, test: Test = None) -> None:
    """Write the scores and the rounds to report.html."""
    from ..project import learning

    _run(learning.report, name=name, test=test)


@app.command()
def package(seeds: Seeds = None, name: Name = None, version: Version = None) -> None:
    """Build a wheel of the pipeline in packages/."""
    from ..project import learning

    _run(learning.package, seeds=seeds, name=name, version=version)

"""The commands of the loop: from raw text, through annotation, to a package."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .options import Budget, Gpu, IdColumn, Name, Ray, Seeds, Test, TextColumn, Url, run

app = typer.Typer()


@app.command()
def index(
    everything: Annotated[
        bool, typer.Option("--all", help="Of a huge pool, not just a sample.")
    ] = False,
    texts: Annotated[str | None, typer.Option(help="The file or folder of raw text.")] = None,
    unit: Annotated[str | None, typer.Option(help="sentence, paragraph or document.")] = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    gpu_id: Gpu = None,
    ray: Ray = None,
) -> None:
    """Cut the raw texts into sentences, and encode those that are new."""
    from ..project import asking
    from ..project.folder import Project

    columns = {"text_column": text_column, "id_column": id_column}
    project = Project(Path(), texts=texts, unit=unit, gpu_id=gpu_id, ray=ray, **columns)
    typer.echo(asking.index(project, everything=everything))


@app.command()
def train(seeds: Seeds = None, test: Test = None, gpu_id: Gpu = None) -> None:
    """Check the annotations, and train a pipeline on them."""
    from ..project import learning

    run(learning.train, seeds=seeds, test=test, gpu_id=gpu_id)


@app.command()
def retrieve(
    seeds: Seeds = None,
    test: Test = None,
    budget: Budget = None,
    aim: Annotated[str | None, typer.Option(help="The one label to ask about.")] = None,
    purpose: Annotated[str | None, typer.Option(help="train, or test for a test set.")] = None,
    gpu_id: Gpu = None,
) -> None:
    """Pick the texts of the next round, unless a round is open."""
    from ..project import asking

    run(
        asking.retrieve,
        seeds=seeds,
        test=test,
        budget=budget,
        aim=aim,
        purpose=purpose,
        gpu_id=gpu_id,
    )


@app.command()
def push(
    seeds: Seeds = None,
    url: Url = None,
    name: Name = None,
    refill: Annotated[bool, typer.Option("--all", help="Also what is annotated.")] = False,
    file: Annotated[Path | None, typer.Option(help="Write a file to import by hand.")] = None,
) -> None:
    """Send the open round to Doccano, with the model's suggestions."""
    from ..project import annotating

    if file and refill:
        raise typer.BadParameter("A file cannot hold confirmations, so --all needs the API.")
    step = (
        partial(annotating.push_file, path=file)
        if file
        else partial(annotating.push, refill=refill)
    )
    run(step, seeds=seeds, doccano_url=url, name=name)


@app.command()
def pull(
    seeds: Seeds = None,
    url: Url = None,
    file: Annotated[Path | None, typer.Option(help="Read an export instead.")] = None,
    approved: Annotated[bool, typer.Option("--approved", help="It has only those.")] = False,
) -> None:
    """Fetch the texts that were confirmed in Doccano."""
    from ..project import annotating

    step = partial(annotating.pull_file, path=file, approved=approved) if file else annotating.pull
    run(step, seeds=seeds, doccano_url=url)


@app.command()
def annotate(seeds: Seeds = None) -> None:
    """Annotate the open round in the terminal."""
    from ..project import annotating

    run(annotating.annotate, seeds=seeds)


@app.command()
def close() -> None:
    """Skip the texts that are still pending, so that a new round can start."""
    from ..project import annotating

    run(annotating.close)


@app.command()
def watch(
    url: Url = None,
    budget: Budget = None,
    batches: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
) -> None:
    """Each time that a batch is confirmed in Doccano, retrain and push the next, until Ctrl-C."""
    from ..project.folder import Project
    from ..project.watching import watch

    for message in watch(Project(Path(), doccano_url=url, budget=budget), batches):
        typer.echo(message)


@app.command()
def package(
    seeds: Seeds = None,
    test: Test = None,
    name: Name = None,
    version: Annotated[str | None, typer.Option(help="The version of the package.")] = None,
    allow_worse: Annotated[
        bool, typer.Option("--allow-worse", help="Even if an earlier model is clearly better.")
    ] = False,
) -> None:
    """Build a wheel of the pipeline in packages/."""
    from ..project import packaging

    step = partial(packaging.package, allow_worse=allow_worse)
    run(step, seeds=seeds, test=test, name=name, version=version)

"""The commands that show what a project holds, and how it is doing."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .options import Name, Seeds, Test, run

app = typer.Typer()


@app.command()
def status() -> None:
    """Say where the project stands, and what to run next."""
    from ..project import reporting

    run(reporting.status)


@app.command()
def check(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Files, in place of a project.")
    ] = None,
    lang: Annotated[str, typer.Option(help="The language of those files.")] = "en",
) -> None:
    """Count the spans by label, and list those that are changed, dropped or in conflict."""
    from ..project import data

    if files:
        typer.echo(data.check_files(files, lang))
    else:
        run(data.check)


@app.command()
def concepts() -> None:
    """Show each label's common concepts, its open questions and what is settled."""
    from ..project import reporting

    run(reporting.concepts)


@app.command()
def evaluate(seeds: Seeds = None, test: Test = None) -> None:
    """Score the models, and say whether another round is worth it."""
    from ..project import reporting

    run(reporting.evaluate, seeds=seeds, test=test)


@app.command()
def report(seeds: Seeds = None, test: Test = None, name: Name = None) -> None:
    """Write the scores, concepts, likely mistakes and rounds to report.html."""
    from ..project import reporting

    run(reporting.report, seeds=seeds, test=test, name=name)


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="It ends in .jsonl, .spacy or .conll.")] = Path(
        "exports/annotations.jsonl"
    ),
    test: Annotated[bool, typer.Option("--test", help="The test set, and not the rest.")] = False,
) -> None:
    """Write the annotations as JSONL, DocBin or CoNLL."""
    from ..project import data

    run(partial(data.export, path=file, test=test))

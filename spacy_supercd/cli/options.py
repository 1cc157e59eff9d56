"""What the commands of a project share. An option that is left out comes from project.yml."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ..project.folder import Project

Seeds = Annotated[str | None, typer.Option(help="The annotated file or folder to start from.")]
Test = Annotated[str | None, typer.Option(help="An annotated file that is only scored on.")]
Budget = Annotated[int | None, typer.Option(help="How many texts to pick.")]
TextColumn = Annotated[str | None, typer.Option(help="The column or key with the text.")]
IdColumn = Annotated[str | None, typer.Option(help="The column or key with its id.")]
Gpu = Annotated[int | None, typer.Option("--gpu-id", "-g", help="The GPU, or -1 for the CPU.")]
Ray = Annotated[str | None, typer.Option(help="The address of a Ray cluster to run on, or auto.")]
Url = Annotated[str | None, typer.Option(help="Your own Doccano server.")]
Name = Annotated[str | None, typer.Option(help="The name of the project.")]


def run(step: Callable[["Project"], str], **overrides: Any) -> None:
    """Run a step in the project of the current folder, and print what it says."""
    from ..project.folder import Project

    with Project(Path(), **overrides).locked() as project:
        typer.echo(step(project))

"""The commands by which users change their mind."""

from functools import partial
from typing import Annotated

import typer

from .options import run

app = typer.Typer()
labels = typer.Typer(help="Rename, merge and retire labels.", no_args_is_help=True)
app.add_typer(labels, name="labels")


@labels.command()
def rename(old: str, new: str) -> None:
    """Call a label by another name, in all annotations and in Doccano."""
    from ..project import revising

    run(partial(revising.rename, old=old, new=new))


@labels.command()
def merge(label: str, into: str) -> None:
    """Make the first label part of the second."""
    from ..project import revising

    run(partial(revising.merge, label=label, into=into))


@labels.command()
def retire(label: str) -> None:
    """Stop asking about a label and learning it. Its spans are kept."""
    from ..project import revising

    run(partial(revising.retire, label=label))


@labels.command()
def restore(label: str) -> None:
    """Bring a retired label back."""
    from ..project import revising

    run(partial(revising.restore, label=label))


@app.command()
def review(
    label: str,
    every_text: Annotated[bool, typer.Option("--all", help="Every annotated text.")] = False,
) -> None:
    """Ask again about the texts that a changed or new label touches."""
    from ..project import revising

    run(partial(revising.review, label=label, every_text=every_text))


@app.command()
def exclude(
    number: Annotated[int, typer.Argument(metavar="ROUND")],
    undo: Annotated[bool, typer.Option("--undo", help="Let it count again.")] = False,
) -> None:
    """Stop learning from a round."""
    from ..project import revising

    run(partial(revising.exclude, number=number, undo=undo))


@app.command()
def rollback(number: Annotated[int | None, typer.Argument(metavar="[MODEL]")] = None) -> None:
    """Put an earlier model back in service: by default, the one before."""
    from ..project import learning

    run(partial(learning.rollback, number=number))

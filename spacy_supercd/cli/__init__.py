"""The `supercd` command. Each subcommand imports the library itself, to keep `--help` quick."""

import logging
import sys

import typer

from ..errors import SupercdError
from . import insight, loop, revise, tools

app = typer.Typer(
    help="A named-entity recogniser for your own types, from a handful of examples.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (tools, loop, insight, revise):
    app.add_typer(commands.app)


def main() -> None:
    """Run a command, and print a problem that the user can fix with no traceback."""
    logger = logging.getLogger("spacy_supercd")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        app(prog_name="supercd")
    except (SupercdError, OSError) as error:
        sys.exit(f"Error: {error}")

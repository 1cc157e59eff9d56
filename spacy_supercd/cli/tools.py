"""The commands that can do without a project."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..errors import SupercdError
from .options import Gpu, IdColumn, Ray, TextColumn

app = typer.Typer()
doccano = typer.Typer(help="Run a Doccano server on this machine.", no_args_is_help=True)
app.add_typer(doccano, name="doccano")


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to make the project.")],
    lang: Annotated[
        str | None,
        typer.Option(help="The language of your texts, as spaCy's code.", show_default="en"),
    ] = None,
    base: Annotated[
        str | None, typer.Option(help="A pipeline to add your labels to: a package or a folder.")
    ] = None,
) -> None:
    """Make a project for your own files."""
    from ..project import template

    typer.echo(template.init(folder, lang, base))


@app.command()
def demo() -> None:
    """Run two rounds on the bundled sample, with its labels replayed as the annotator."""
    from ..project.demo import demo

    for message in demo():
        typer.echo(message)


@app.command()
def predict(
    texts: Annotated[Path, typer.Argument(help="A file or folder of raw text.")],
    output: Annotated[Path, typer.Argument(help="The file to write: .jsonl, .csv or .spacy.")],
    model: Annotated[
        str | None, typer.Option(help="A package or a folder.", show_default="the project's")
    ] = None,
    nested: Annotated[bool, typer.Option("--nested", help="Also spans within entities.")] = False,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    gpu_id: Gpu = None,
    ray: Ray = None,
) -> None:
    """Find the entities of any amount of text, with each document's id and offsets."""
    from ..corpus.tables import Columns
    from ..project import predicting
    from ..project.folder import Project
    from ..project.pipelines import load_pipeline, use_gpu

    if model and not Project.is_at(Path()):
        use_gpu(gpu_id)
        nlp, columns = load_pipeline(model), Columns(text_column or "text", id_column or "")
        typer.echo(predicting.predict(nlp, [texts], output, columns, nested=nested, ray=ray))
    else:
        project = Project(
            Path(), text_column=text_column, id_column=id_column, gpu_id=gpu_id, ray=ray
        )
        typer.echo(predicting.predict_in(project, texts, output, model, nested=nested))


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def pretrain(
    context: typer.Context,
    recipe: Annotated[Path, typer.Argument(help="A config that names the encoder and corpora.")],
    output: Annotated[Path, typer.Argument(help="The folder to write the starter to.")],
    checkpoints: Annotated[
        Path | None, typer.Option(help="Where to save progress.", show_default="checkpoints/RECIPE")
    ] = None,
    gpu_id: Gpu = -1,
) -> None:
    """Make a starter; run it again to resume. Override settings as in --training.epochs 2."""
    from weasel.util import parse_config_overrides

    from ..project.pipelines import use_gpu
    from ..training.pretrain import pretrain
    from ..training.recipe import Recipe

    use_gpu(gpu_id)
    settings = Recipe.load(recipe, parse_config_overrides(context.args, env_var=None))
    starter = pretrain(settings, output, checkpoints or Path("checkpoints", recipe.stem))
    typer.echo(f"Wrote a starter with {len(starter.taxonomy):,} concepts to {output}.")


@app.command()
def fit_starter(
    corpus: Annotated[Path, typer.Argument(help="An annotated file or folder from your domain.")],
    output: Annotated[Path, typer.Argument(help="The folder to write the starter to.")],
    lang: Annotated[str, typer.Option(help="The language of the corpus, as spaCy's code.")] = "en",
    starter: Annotated[str, typer.Option(help="The starter to go on from.")] = "auto",
    gpu_id: Gpu = -1,
) -> None:
    """Teach a starter your domain, from a corpus whose labels need not be yours."""
    from ..corpus.readers import read_docs
    from ..project.pipelines import use_gpu
    from ..project.template import blank_pipeline
    from ..training.fit_starter import fit_starter

    use_gpu(gpu_id)
    nlp = blank_pipeline(lang)
    nlp.add_pipe("bsr_span_ner", config={"model": {"starter": starter}})
    fit_starter(nlp, read_docs(corpus, nlp, annotated=True), output)
    typer.echo(f"Wrote a starter to {output}. Name it as paths.starter in configs/default.cfg.")


@doccano.command()
def serve(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 8000,
) -> None:
    """Install Doccano on first use, and serve it to this machine alone until Ctrl-C."""
    from ..annotation.doccano.server import LocalServer

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that Doccano is stopped too
    server = LocalServer()
    with server.running(port) as process:
        url, username, password = server.credentials()
        # Output that is not a terminal may be a log.
        shown = password if sys.stdout.isatty() else f"in {server.login_file}"
        typer.echo(f"Log in at {url}/auth as {username}, with the password {shown}")
        typer.echo(f"Its data is in {server.data}. Press Ctrl-C to stop.")
        process.wait()
    raise SupercdError(f"Doccano stopped. {server.data / 'server.log'} says why.")

"""The steps from raw text to answers on disk. Each can be run again, and says what it did."""

import spacy

from ..annotation.doccano.annotator import Doccano
from ..annotation.doccano.client import Client
from ..annotation.rounds import Annotator, Round
from ..annotation.terminal import Terminal
from ..corpus.readers import read_raw
from ..errors import SupercdError, Unreachable
from ..util import count, printable
from .folder import Project


def index(project: Project) -> str:
    """Bring the pool up to date with the raw texts."""
    path = project.folder / project.settings.texts
    texts = read_raw(path, project.reader)
    pool = project.retriever(project.reader).index(texts, project.pool_path)
    if not pool.sentences:
        raise SupercdError(f"{path}: no text. Put .txt files there, with one text a line.")
    sentences, mentions = (
        count(len(pool.sentences), "sentence"),
        count(len(pool.mentions), "mention"),
    )
    return f"The pool holds {sentences} with {mentions}."


def retrieve(project: Project) -> str:
    """Start a round, unless one is open."""
    rounds = project.rounds()
    if any(each.pending for each in rounds):
        return (
            f"{_waiting(rounds)} A new one starts once they are annotated and `learn` has run, "
            "or `supercd close` has skipped them."
        )
    project.require_model()
    retriever = project.retriever(spacy.load(project.model_path))
    asked = [task.text for each in rounds for task in each.tasks]
    picks = retriever.select(
        project.examples(),
        project.pool_path,
        project.settings.budget,
        exclude=[*asked, *project.test_docs],
    )
    if not picks:
        return f"Every sentence of the pool has been used. Add more to {project.settings.texts}."
    new = Round.start(project.rounds_path, picks)
    lines = [f"Round {new.number} has {count(len(picks), 'text')}:"]
    for pick in picks:
        about = f"  [{pick.mention}]" if pick.mention else ""
        lines += [f"  {printable(pick.reason + about)}", f"      {printable(pick.text)}"]
    return "\n".join(lines)


def push(project: Project) -> str:
    """Send the pending texts to Doccano."""
    rounds = project.rounds()
    if not any(each.pending for each in rounds):
        return "No text is waiting, so there is nothing to push."
    page = _doccano(project).push(rounds, project.labels(), project.settings.name)
    return (
        f"{_waiting(rounds)} Annotate and confirm at\n{page}\nThen run `spacy project run learn`."
    )


def pull(project: Project) -> str:
    """Fetch what was confirmed in Doccano, if anything went there."""
    rounds = project.rounds()
    pushed = [task for each in rounds for task in each.tasks if task.pushed_with]
    if not pushed:
        return f"Nothing is confirmed in Doccano, as nothing was pushed. {_waiting(rounds)}"
    try:
        return collect(project, _doccano(project))
    except Unreachable:
        if any(task.status == "pending" for task in pushed):
            raise
        return "No text waits in Doccano. It is out of reach, so any later edits are not pulled."


def annotate(project: Project) -> str:
    """Ask about the pending texts in the terminal."""
    return collect(project, Terminal(project.reader.make_doc))


def collect(project: Project, annotator: Annotator) -> str:
    """Record an annotator's answers."""
    rounds = project.rounds()
    tasks = [task for each in rounds for task in each.tasks]
    before = [task.answer for task in tasks]
    annotator.collect(rounds, project.labels())
    new = sum(task.answer not in (None, old) for task, old in zip(tasks, before, strict=True))
    news = f"Saved {count(new, 'new annotation')}." if new else "Nothing new is confirmed."
    return f"{news} {_waiting(rounds)}"


def close(project: Project) -> str:
    """Skip the pending texts, so that a new round can start."""
    skipped = 0
    for each in project.rounds():
        for task in each.pending:
            task.status = "skipped"
            skipped += 1
        each.save()
    return f"Skipped {count(skipped, 'text')}. One that is confirmed in Doccano later still counts."


def _doccano(project: Project) -> Doccano:
    return Doccano(Client.connect(project.settings.doccano_url), project.rounds_path)


def _waiting(rounds: list[Round]) -> str:
    lines = [
        f"Round {each.number} is open: {len(each.pending)} of its {len(each.tasks)} texts to go."
        for each in rounds
        if each.pending
    ]
    return " ".join(lines) or "No round is open."

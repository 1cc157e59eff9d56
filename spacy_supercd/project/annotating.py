"""The steps from a round to answers on disk. Each can be run again, and says what it did."""

from pathlib import Path

from ..annotation.doccano import exchange, looks
from ..annotation.doccano.client import Client
from ..annotation.doccano.pull import Pull
from ..annotation.doccano.push import push as push_texts
from ..annotation.doccano.remote import Remote
from ..annotation.doccano.team import share_out
from ..annotation.rounds import Annotator, Round
from ..annotation.terminal import Terminal
from ..errors import SupercdError, Unreachable
from ..training.fit import find_component
from ..util import count, printable
from .folder import Project

EXAMPLES = 5  # of each label, in the guideline
THEN = "Then run `spacy project run learn`, unless `supercd watch` is running."


def push(project: Project, *, refill: bool = False, client: Client | None = None) -> str:
    """Send the pending texts to Doccano; with `refill`, also the annotated ones that it lacks."""
    rounds = project.rounds()
    pending = {each.key(task) for each in rounds for task in each.pending}
    if not pending and not refill:
        return "No text is waiting, so there is nothing to push."
    client, folder = client or Client.connect(project.settings.doccano_url), project.rounds_path
    remote = Remote.find(client, folder) or Remote.create(client, folder, project.settings.name)
    remote.read_labels()  # a label may have been renamed there
    remote.write_guideline(_guideline(project, labels := project.labels()))
    push_texts(remote, rounds, labels, refill=refill)
    pages = "\n".join(map(printable, share_out(remote, pending)))
    return f"{waiting(rounds)} Annotate and confirm at\n{pages}\n{THEN}"


def push_file(project: Project, path: Path) -> str:
    """Write the pending texts for Doccano's import page."""
    rounds, labels = project.rounds(), project.labels()
    if not any(each.pending for each in rounds):
        return "No text is waiting, so there is nothing to push."
    project.check_output(path)
    labels_path = exchange.write_import(path, rounds, labels, project.decisions())
    return f"""\
{waiting(rounds)} In a Doccano project for sequence labeling, with overlapping spans allowed and
annotations shared, import {labels_path} under Labels and {path} under Dataset (JSONL).
Afterwards, export only the approved documents, and run `supercd pull --file EXPORT --approved`."""


def pull(project: Project, client: Client | None = None) -> str:
    """Fetch what was confirmed in Doccano, if anything went there."""
    rounds = project.rounds()
    pushed = [task for each in rounds for task in each.tasks if task.pushed_with]
    if not Remote.was_made(project.rounds_path):
        return f"No round went to Doccano, so there is nothing to pull. {waiting(rounds)}"
    try:
        return collect(project, Pull(find_remote(project, client)))
    except Unreachable:
        if any(task.status == "pending" for task in pushed):
            raise
        return "No text waits in Doccano. It is out of reach, so any later edits are not pulled."


def pull_file(project: Project, path: Path, *, approved: bool) -> str:
    """Take in a file from Doccano's export page."""
    if not approved:
        raise SupercdError(
            "An export does not say which texts were confirmed, and the others would count as "
            'checked. Tick "Export only approved documents" in Doccano, then add --approved here.'
        )
    return collect(project, exchange.Export(path))


def annotate(project: Project) -> str:
    """Ask about the pending texts in the terminal."""
    return collect(project, Terminal(project.reader.make_doc, project.decisions()))


def collect(project: Project, annotator: Annotator) -> str:
    """Record an annotator's answers."""
    rounds = project.rounds()
    tasks = [task for each in rounds for task in each.tasks]
    before = [task.answer for task in tasks]
    annotator.collect(rounds, project.labels())
    new = sum(task.answer not in (None, old) for task, old in zip(tasks, before, strict=True))
    news = f"Saved {count(new, 'new annotation')}." if new else "Nothing new is confirmed."
    return f"{news} {waiting(rounds)}"


def close(project: Project) -> str:
    """Skip the pending texts, so that a new round can start."""
    skipped, lines = 0, []
    for each in project.rounds():
        if reviewed := {task.reviews for task in each.pending if task.reviews}:
            lines.append(
                f"{min(reviewed)} stays unknown in the texts that were not reviewed. "
                f"`supercd exclude {each.number}` takes that whole review back."
            )
        for task in each.pending:
            task.status = "skipped"
            skipped += 1
        each.save()
    later = "One that is confirmed in Doccano later still counts."
    return "\n".join([f"Skipped {count(skipped, 'text')}. {later}", *lines])


def find_remote(project: Project, client: Client | None = None) -> Remote:
    """The project's counterpart in Doccano."""
    client = client or Client.connect(project.settings.doccano_url)
    if (remote := Remote.find(client, project.rounds_path)) is None:
        raise Unreachable(
            f"{client.url} has no project for these rounds that this account can see. "
            "What was pulled before is safe, and `supercd push --all` refills the server."
        )
    return remote


def waiting(rounds: list[Round]) -> str:
    """Which rounds are open."""
    lines = [
        f"Round {each.number} is open: {len(each.pending)} of its {len(each.tasks)} texts to go."
        for each in rounds
        if each.pending
    ]
    return " ".join(lines) or "No round is open."


def _guideline(project: Project, labels: list[str]) -> str:
    terms = project.terms()
    examples = {label: dict.fromkeys(terms.get(label, [])) for label in labels}
    for record in project.ledger().train:
        for span in record.spans or []:
            examples[span.label].setdefault(record.text[span.start : span.end])
    descriptions = find_component(project.reader, None).descriptions
    firsts = {label: list(mentions)[:EXAMPLES] for label, mentions in examples.items()}
    return looks.guideline(project.guidelines(), descriptions, firsts)

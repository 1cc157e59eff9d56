"""The steps from raw text to a round. Each can be run again, and says what it did."""

import logging
from itertools import islice

from spacy.tokens import Doc

from ..annotation.ledger import Ledger
from ..annotation.rounds import Round, Task
from ..corpus.alignment import make_doc
from ..corpus.records import add_apart, marked_labels
from ..errors import SupercdError
from ..retrieval.outline import Outline
from ..retrieval.pool import LISTING, Pool
from ..retrieval.seen import Seen, shuffled
from ..retrieval.selection import Pick
from ..retrieval.terms import find_terms, pick_by_terms
from ..util import count, printable
from .annotating import waiting
from .folder import Project

FOR_TESTING = "drawn at random for the test set"
NO_LABELS = """\
There is nothing to start from. Write about five examples a label in assets/seeds.txt, such as
  She left [Inderkum High](SCHOOL).
or a few terms a label in assets/terms.txt, such as
  DISH: ramen, pad thai"""

logger = logging.getLogger("spacy_supercd")


def index(project: Project) -> str:
    """Bring the pool up to date with the raw texts."""
    docs = (make_doc(record, project.reader) for record in project.texts())
    retriever, unit = project.pipelines.retriever(project.reader), project.settings.unit
    pool = retriever.index(docs, project.pool_path, unit=unit)
    if not pool.sentences:
        path = project.folder / project.settings.texts
        raise SupercdError(f"{path}: no text. Put your raw text there, such as .txt or .csv files.")
    texts, mentions = count(len(pool.sentences), unit), count(len(pool.mentions), "mention")
    return f"The pool holds {texts} with {mentions}."


def retrieve(project: Project) -> str:
    """Start a round, unless one is open."""
    rounds, ledger = project.rounds(), project.ledger()
    if any(each.pending for each in rounds):
        return (
            f"{waiting(rounds)} A new one starts once they are annotated and `learn` has run, "
            "or `supercd close` has skipped them."
        )
    if not project.labels():
        raise SupercdError(NO_LABELS)
    pool = open_pool(project)
    used = [record.text for record in (*ledger.train, *ledger.test, *ledger.held_out)]
    used += [task.text for each in rounds for task in each.tasks]
    if project.settings.purpose == "test":
        seen = Seen.of(used, project.reader)
        drawn = (pool.sentences[number] for number in shuffled(pool.sentences, seed=len(rounds)))
        sentences = islice(
            (each for each in drawn if seen.admit(each.text)), project.settings.budget
        )
        tasks = [
            Task(text=s.text, places=s.places, reason=FOR_TESTING, test=True) for s in sentences
        ]
    else:
        tasks = _pick(project, ledger, pool, used)
    if not tasks:
        return f"Every text of the pool has been used. Add more to {project.settings.texts}."
    project.pin_seeds()
    return describe(Round.start(project.rounds_path, tasks))


def concepts(project: Project) -> str:
    """Each label's common concepts, its open questions, and what the annotations have settled."""
    if not (docs := labelled_docs(project, project.ledger())):
        raise SupercdError("No span is annotated yet, so no label has concepts.")
    lines = []
    for label, outline in outlines(project, docs).items():
        rows = {
            "common": outline.common,
            "includes": outline.includes,
            "excludes": outline.excludes,
            "both ways": outline.mixed,
        }
        lines.append(printable(label))
        lines += [f"  {title}: {', '.join(names)}" for title, names in rows.items() if names]
        lines += [f"  open: {printable(question)}" for question in outline.open]
        if not outline.common:
            lines.append("  Its examples share no concept, so picks go by likeness and doubt.")
    return "\n".join(lines)


def outlines(project: Project, docs: list[Doc]) -> dict[str, Outline]:
    """The same, to be shown. Until the texts are indexed, no question is open."""
    pool = project.pool_path if (project.pool_path / LISTING).exists() else ()
    return project.pipelines.retriever(project.reader).concepts(docs, pool)


def open_pool(project: Project) -> Pool:
    """What `index` left."""
    return project.pipelines.retriever(project.reader).open(project.pool_path)


def labelled_docs(project: Project, ledger: Ledger) -> list[Doc]:
    """The texts to learn from, or nothing while none of them has a span."""
    records = [record for record in ledger.train if record.spans is not None]
    return project.docs(records) if marked_labels(records) else []


def describe(new: Round) -> str:
    """A round's texts, and why each is in it."""
    lines = [f"Round {new.number} has {count(len(new.tasks), 'text')}:"]
    for task in new.tasks:
        about = f"  [{task.mention}]" if task.mention else ""
        text = task.text if len(task.text) < 400 else f"{task.text[:300]} …"
        lines += [f"  {printable(task.reason + about)}", f"      {printable(text)}"]
    return "\n".join(lines)


def _pick(project: Project, ledger: Ledger, pool: Pool, used: list[str]) -> list[Task]:
    """A label with no example yet goes by its terms, and gets its share of the budget."""
    budget, aim = (
        project.settings.budget,
        project.settings.aim and project.label(project.settings.aim),
    )
    docs, terms = labelled_docs(project, ledger), project.terms()
    learnt = set(marked_labels(ledger.train))
    cold = {label: terms[label] for label in terms if label not in learnt and aim in ("", label)}
    warm = {aim} - set(cold) if aim else learnt
    found = find_terms(pool.sentences, cold, project.reader)
    for label, listed in cold.items():
        if absent := [term for term in listed if not found[label, term]]:
            logger.warning("No text has these terms of %s: %s", label, printable(", ".join(absent)))
    share = -(-budget * len(cold) // max(len(cold) + len(warm), 1))
    picks = (
        pick_by_terms(pool.sentences, found, Seen.of(used, project.reader), share) if cold else []
    )
    if not picks and not warm:
        raise SupercdError("No unused text has any of the terms. List others in assets/terms.txt.")
    tasks = [_task(pick, None) for pick in picks]
    if not docs and not warm:
        return tasks
    retriever = project.pipelines.retriever(project.models.load())
    for task, judgement in zip(tasks, retriever.judge([t.text for t in tasks]), strict=True):
        task.suggestions = add_apart(task.suggestions, judgement.suggestions)
    if warm:
        exclude = used + [pick.text for pick in picks]
        more = retriever.select(docs, pool, budget - len(picks), exclude=exclude, label=aim or None)
        tasks += [_task(pick, project.models.require().number) for pick in more]
    return tasks


def _task(pick: Pick, model: int | None) -> Task:
    fields = {
        name: getattr(pick, name) for name in ("text", "reason", "mention", "suggestions", "places")
    }
    return Task(**fields, model=model)

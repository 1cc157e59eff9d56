"""The steps from raw text to a round. Each can be run again, and says what it did."""

import logging
from itertools import islice

from ..annotation.ledger import Ledger
from ..annotation.rounds import Round, Task
from ..corpus.records import add_apart, marked_labels
from ..errors import Busy, SupercdError
from ..retrieval.indexing import build_pool
from ..retrieval.pool import Pool
from ..retrieval.seen import Seen
from ..retrieval.selection import Pick
from ..retrieval.terms import find_terms, pick_by_terms, with_terms
from ..util import count, printable
from .annotating import waiting
from .folder import Project

SAMPLED = " (The pool is a sample: `supercd index --all` adds the rest.)"
FOR_TESTING = "drawn at random for the test set"

logger = logging.getLogger("spacy_supercd")


def index(project: Project, *, everything: bool = False) -> str:
    """Bring the pool up to date with the raw texts. It has its own lock, as this can take hours."""
    nlp, unit, ray = project.reader, project.settings.unit, project.settings.ray
    encoder, folder = project.pipelines.retriever(nlp).encoder, project.pool_path
    try:
        pool = build_pool(
            project.texts(),
            nlp,
            encoder,
            folder,
            unit=unit,
            sample=not (everything or ray),
            ray=ray,
        )
    except Busy:
        if everything or not (pool := open_pool(project)).indexed:
            raise
        return (
            "Indexing goes on elsewhere, and any change to the texts waits until it ends. "
            f"Rounds pick from the {pool.indexed:,} that are done."
        )
    if not (size := len(pool)):
        path = project.folder / project.settings.texts
        raise SupercdError(f"{path}: no text. Put your raw text there, such as .txt or .csv files.")
    if (share := pool.share) == 1:
        return f"The pool holds {count(size, f'distinct {unit}')}."
    return (
        f"So that you can start now, the new text was sampled at random. Rounds pick from "
        f"{count(pool.indexed, unit)}, about {share:.1%} of all. "
        "`supercd index --all` encodes the rest, and can run while you go on."
    )


def retrieve(project: Project) -> str:
    """Start a round, unless one is open."""
    rounds, ledger = project.rounds(), project.ledger()
    if any(each.pending for each in rounds):
        return (
            f"{waiting(rounds)} A new one starts once they are annotated and `learn` has run, "
            "or `supercd close` has skipped them."
        )
    project.require_labels(ledger)
    pool = open_pool(project)
    used = [record.text for record in (*ledger.train, *ledger.test, *ledger.held_out)]
    used += [task.text for each in rounds for task in each.tasks]
    is_test = project.settings.purpose == "test"
    tasks = _draw(project, pool, used) if is_test else _pick(project, ledger, pool, used)
    if not tasks and pool.share < 1:
        return "No encoded text is left to pick. `supercd index --all` encodes the rest."
    if not tasks:
        return f"Every text of the pool has been used. Add more to {project.settings.texts}."
    project.pin_seeds()
    return _describe(Round.start(project.rounds_path, tasks))


def open_pool(project: Project) -> Pool:
    """What `index` left."""
    return project.pipelines.retriever(project.reader).open(project.pool_path)


def _describe(new: Round) -> str:
    """A round's texts, and why each is in it."""
    lines = [f"Round {new.number} has {count(len(new.tasks), 'text')}:"]
    for task in new.tasks:
        text = task.text if len(task.text) < 400 else f"{task.text[:300]} …"
        lines += [f"  {printable(task.why)}", f"      {printable(text)}"]
    return "\n".join(lines)


def _draw(project: Project, pool: Pool, used: list[str]) -> list[Task]:
    """At random and with no suggestions, so that the scores are those of real traffic."""
    seen = Seen.of(used, project.reader)
    new = islice(filter(seen.admit, pool.typical_texts()), project.settings.budget)
    return [
        Task(text=each, places=pool.places(each), reason=FOR_TESTING, test=True) for each in new
    ]


def _pick(project: Project, ledger: Ledger, pool: Pool, used: list[str]) -> list[Task]:
    """A label with no example yet goes by its terms, and gets its share of the budget."""
    aim = project.settings.aim and project.label(project.settings.aim)
    budget, docs, terms = project.settings.budget, project.examples(ledger), project.terms()
    learnt = set(marked_labels(ledger.train))
    cold = {label: terms[label] for label in terms if label not in learnt and aim in ("", label)}
    warm = {aim} - set(cold) if aim else learnt
    found = find_terms(sentences := with_terms(pool, cold), cold, project.reader)
    caveat = SAMPLED if cold and pool.share < 1 else ""
    for label, listed in cold.items():
        if absent := printable(", ".join(term for term in listed if not found[label, term])):
            logger.warning("No text has these terms of %s: %s%s", label, absent, caveat)
    share = -(-budget * len(cold) // max(len(cold) + len(warm), 1))
    picks = (
        pick_by_terms(pool, sentences, found, Seen.of(used, project.reader), share) if cold else []
    )
    if not picks and not (warm and docs):
        raise SupercdError(
            f"No unused text has any of the terms. List others in assets/terms.txt.{caveat}"
        )
    tasks = [_task(pick, None) for pick in picks]
    if not docs:
        return tasks
    retriever = project.pipelines.retriever(project.models.load())
    for task, judgement in zip(tasks, retriever.judge([t.text for t in tasks]), strict=True):
        task.suggestions = add_apart(task.suggestions, judgement.suggestions)
    if warm:
        exclude = used + [pick.text for pick in picks]
        more = retriever.select(docs, pool, budget - len(picks), exclude=exclude, label=aim or None)
        model = project.models.require().number
        tasks += [_task(pick, model) for pick in more]
    return tasks


def _task(pick: Pick, model: int | None) -> Task:
    fields = {
        name: getattr(pick, name) for name in ("text", "reason", "mention", "suggestions", "places")
    }
    return Task(**fields, model=model)

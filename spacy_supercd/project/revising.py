"""The steps by which users change their mind. Each says what it did, and deletes nothing."""

from dataclasses import replace

from ..annotation.decisions import Change
from ..annotation.ledger import Entry, Ledger
from ..annotation.rounds import Round, Task
from ..corpus.alignment import stripped_spans
from ..corpus.doccano import SKIP
from ..corpus.records import CharSpan, add_apart, marked_labels, text_key
from ..errors import SupercdError
from ..util import count
from .annotating import waiting
from .folder import Project

TOUCHED = 0.5  # how like a label's examples a mention must be, for its text to be reviewed
THEN = "It takes effect at the next `train`."


def rename(project: Project, old: str, new: str) -> str:
    """Call a label by another name, in all annotations and in Doccano."""
    old, new = project.label(old), new.strip()
    if not new or new in (old, SKIP):
        raise SupercdError(f"{old} cannot be renamed {new!r}.")
    # The new name may be in use just because the seeds were edited first.
    decisions = project.decisions()
    in_files = {*decisions.in_force(marked_labels(project.seeds())), *project.terms()}
    together = any({old, new} <= {*(each.record.labels or [])} for each in project.ledger().entries)
    if not decisions.in_force([new]):
        raise SupercdError(f"{new} is a retired label. Choose another name.")
    if new in project.labels() and (together or old in in_files or new not in in_files):
        raise SupercdError(f"{new} is another label. To join them, run `supercd labels merge`.")
    return _change(project, Change(action="rename", label=old, to=new), f"{old} is now {new}.")


def merge(project: Project, label: str, into: str) -> str:
    """Make one label part of another."""
    if (label := project.label(label)) == (into := project.label(into)):
        raise SupercdError("Name two different labels.")
    change = Change(action="merge", label=label, to=into)
    return _change(project, change, f"{label} is now part of {into}.")


def retire(project: Project, label: str) -> str:
    """Stop asking about a label and learning it."""
    if project.labels() == [label := project.label(label)]:
        raise SupercdError(f"{label} is the only label.")
    done = f"{label} is retired. Its spans are kept, for `supercd labels restore`."
    return _change(project, Change(action="retire", label=label), done)


def restore(project: Project, label: str) -> str:
    """Bring a retired label back."""
    if project.decisions().in_force([label]):
        raise SupercdError(f"No retired label is called {label!r}.")
    return _change(project, Change(action="restore", label=label), f"{label} is back.")


def exclude(project: Project, number: int, *, undo: bool = False) -> str:
    """Stop learning from a round, or start again."""
    rounds, decisions = {each.number: each for each in project.rounds()}, project.decisions()
    if number not in rounds:
        raise SupercdError(f"There is no round {number}. The rounds are {list(rounds)}.")
    if rounds[number].pending and not undo:
        raise SupercdError(f"Round {number} is open. Finish it, or run `supercd close`, first.")
    decisions.excluded = decisions.excluded - {number} if undo else decisions.excluded | {number}
    decisions.save(project.rounds_path)
    return f"Round {number} {'counts again' if undo else 'is kept, but no longer counts'}. {THEN}"


def review(project: Project, label: str, *, every_text: bool = False) -> str:
    """Start a round of the annotated texts that a changed or new label touches, likeliest first."""
    label, rounds = project.label(label), project.rounds()
    if any(task.reviews for each in rounds for task in each.pending):
        raise SupercdError(f"A review is under way. {waiting(rounds)}")
    # With no task that waits, so that what an unfinished review hides is suggested again.
    done = [replace(each, tasks=[task for task in each.tasks if task.answer]) for each in rounds]
    ledger = Ledger.compile(project.seeds(), project.test_file(), done, project.decisions())
    entries = [each for each in ledger.entries if each.record.spans is not None]
    retriever = project.pipelines.retriever(project.models.load())
    likeness = retriever.likeness(project.docs([each.record for each in entries]), label)
    terms = [term.casefold() for term in project.terms().get(label, [])]
    likeness += [any(term in each.record.text.casefold() for term in terms) for each in entries]
    ranked = sorted(zip(likeness, entries, strict=True), key=lambda pair: -pair[0])
    if not (touched := _touched(label, ranked, 0 if every_text else TOUCHED)):
        return f"No annotated text seems to touch {label}. Add --all to review them all."
    judgements = retriever.judge([copies[0].record.text.strip() for copies in touched])
    tasks = [
        _review_task(label, copies, project.decisions().relabel(judgement.suggestions))
        for copies, judgement in zip(touched, judgements, strict=True)
    ]
    new = Round.start(project.rounds_path, tasks)
    return (
        f"Round {new.number} asks again about {count(len(tasks), 'text')} of {len(entries)}. Until "
        f"one is confirmed, {label} is unknown in it. Run `spacy project run push` or `annotate`."
    )


def _change(project: Project, change: Change, done: str) -> str:
    decisions = project.decisions()
    decisions.add(change)
    decisions.save(project.rounds_path)
    return f"{done} {THEN}"


def _touched(label: str, ranked: list[tuple[float, Entry]], least: float) -> list[list[Entry]]:
    """The texts to review, each with any copies."""
    answers = [entry for _, entry in ranked if entry.round]
    is_new = bool(answers) and not any(_knows(each, label) for each in answers)
    touched: dict[tuple[bool, str], list[Entry]] = {}
    for likeness, entry in ranked:
        knows, key = _knows(entry, label), (entry.test, text_key(entry.record.text))
        # Scores need the test texts that look nothing like a label, too.
        is_touched = likeness >= least or (entry.test and not knows)
        if key in touched or (is_touched and not (is_new and knows)):
            touched.setdefault(key, []).append(entry)
    return list(touched.values())


def _knows(entry: Entry, label: str) -> bool:
    return entry.record.labels is None or label in entry.record.labels


def _review_task(label: str, copies: list[Entry], predicted: list[CharSpan]) -> Task:
    """Suggest its spans and, unless it is a test text, the model's for labels that it lacks."""
    first = copies[0].record
    margin = len(first.text) - len(first.text.lstrip())  # Doccano strips it
    same = (each.record for each in copies if each.record.text.strip() == first.text.strip())
    marked = {span for record in same for span in stripped_spans(record)}
    unknown = [
        span for span in predicted if not any(e.test or _knows(e, span.label) for e in copies)
    ]
    has_it = any(span.label == label for span in marked)
    return Task(
        text=first.text.strip(),
        reason=f"{label}: review, as it {'is marked here' if has_it else 'may occur here'}",
        suggestions=add_apart(sorted(marked), unknown),
        places=[replace(place, start=place.start + margin) for place in first.places],
        test=copies[0].test,
        reviews=label,
    )

"""The steps that say how a project is doing."""

from collections import Counter
from itertools import chain, pairwise
from textwrap import fill

from spacy.tokens import Doc

from ..corpus.checking import check_records
from ..corpus.readers import Spellings
from ..corpus.records import annotated
from ..errors import SupercdError
from ..report.advice import Advice, advise
from ..report.mistakes import likely_mistakes
from ..report.page import CROSS_VALIDATED, SUGGESTED, TESTED, Report, render_report
from ..report.scores import Scores, score
from ..report.tables import score_table
from ..retrieval.outline import Outline
from ..retrieval.store import FILE
from ..util import count, printable, write_atomically
from .annotating import waiting
from .folder import NO_LABELS, Project
from .judging import held_out_judgements, suggestion_scores, test_scores
from .learning import data_hash, is_up_to_date
from .models import Kept

GET_A_TEST_SET = (
    "For honest scores, annotate a test set: `spacy project run ask . --vars.purpose test`."
)
RETRAIN = "Run `spacy project run train`, which leaves them out."


def evaluate(project: Project) -> str:
    """Score the models on the test set or, with none, the suggestions against the answers."""
    tested = test_scores(project)
    if project.ledger().test and project.models.in_service():
        own = _in_service(project, tested)
        rows = [(each.title + (" *" if scores is own else ""), scores) for each, scores in tested]
        heading = f"On the {count(own.texts, 'test text')}; * is in service:"
        before = next((first for (_, first), (_, second) in pairwise(rows) if second is own), None)
        lines = [heading, score_table(rows, own, before)]
    elif suggested := suggestion_scores(project):
        rows = [(f"Round {number}", scores) for number, scores in suggested]
        lines = [
            fill(f"There is no test set. {SUGGESTED}", 90),
            score_table(rows, rows[-1][1]),
            GET_A_TEST_SET,
        ]
    else:
        return "Scores come once there is a model, and a test set or an annotated round."
    advice = _advise(project, tested)
    return "\n".join(lines + ([advice.text] if advice else []))


def status(project: Project) -> str:
    """Where the project stands, and what to run next."""
    if not (labels := project.labels()):
        return NO_LABELS
    ledger, rounds, kept = project.ledger(), project.rounds(), project.models.in_service()
    excluded = sorted(project.decisions().excluded)
    left_out = f", less the excluded {excluded}" if excluded else ""
    rows = {
        "Labels": ", ".join(labels),
        "Training": check_records(ledger.train, project.reader, Spellings()).summary(),
        "Test set": count(len(ledger.test), "text") if ledger.test else f"none. {GET_A_TEST_SET}",
        "Rounds": f"{len(rounds)}{left_out}. {waiting(rounds)}",
        "In service": kept.title if kept else "no model yet",
    }
    advice, is_current = None, is_up_to_date(project)
    if kept and is_current:
        if tested := test_scores(project):
            rows["F1"] = _in_service(project, tested).overall.describe()
        if advice := _advise(project, tested):
            rows["Advice"] = advice.text
    pending = [task for each in rounds for task in each.pending]
    if any(not task.pushed_with for task in pending):
        rows["Next"] = "`spacy project run push`, or `spacy project run annotate` with no Doccano"
    elif pending:
        rows["Next"] = "annotate in Doccano, then `spacy project run learn`"
    elif (kept or rounds) and not is_current and any(record.spans for record in ledger.train):
        rows["Next"] = "`spacy project run train`, as the pipeline lags behind the annotations"
    else:
        last = [task.answer.annotator for each in rounds[-1:] for task in each.tasks if task.answer]
        ask = "ask-terminal" if "terminal" in last else "ask"
        rows["Next"] = f"`spacy project run {'package' if advice and not advice.go_on else ask}`"
    return "\n".join(f"{name + ':':12}{value}" for name, value in rows.items())


def report(project: Project) -> str:
    """Write the scores, the concepts, the likely mistakes and the rounds as one web page."""
    ledger, tested = project.ledger(), test_scores(project)
    page = Report(project.settings.name, project.rounds(), project.decisions())
    if tested:
        page.curve = [(kept.title, kept.texts, scores) for kept, scores in tested]
        page.scores, page.curve_note = _in_service(project, tested), TESTED
    else:
        sizes = [each.round for each in ledger.entries if not each.test]
        page.curve = [
            (f"Round {number}", sum(each < number for each in sizes), scores)
            for number, scores in suggestion_scores(project)
        ]
        page.curve_note = SUGGESTED
    if docs := project.examples(ledger):
        held_out = held_out_judgements(project, docs, data_hash(project, docs))
        page.mistakes = likely_mistakes(annotated(ledger.train), docs, held_out)
        if not tested:
            page.scores = score((each.suggestions for each in held_out), docs)
            page.scores_note = CROSS_VALIDATED
        page.outlines = _outlines(project, docs)
    page.advice = _advise(project, tested)
    write_atomically(path := project.folder / "report.html", render_report(page))
    return f"Wrote {path}."


def concepts(project: Project) -> str:
    """Each label's common concepts, its open questions, and what the annotations have settled."""
    if not (docs := project.examples()):
        raise SupercdError("No span is annotated yet, so no label has concepts.")
    lines = []
    for label, outline in _outlines(project, docs).items():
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


def _outlines(project: Project, docs: list[Doc]) -> dict[str, Outline]:
    """Until the texts are indexed, no question is open."""
    pool = project.pool_path if (project.pool_path / FILE).exists() else ()
    return project.pipelines.retriever(project.reader).concepts(docs, pool)


def _in_service(project: Project, tested: list[tuple[Kept, Scores]]) -> Scores:
    number = project.models.require().number
    if own := [scores for kept, scores in tested if kept.number == number]:
        return own[0]
    raise SupercdError(
        f"Model {number} has learnt from test texts, so it cannot be scored. {RETRAIN}"
    )


def _advise(project: Project, tested: list[tuple[Kept, Scores]]) -> Advice | None:
    if not (kept := project.models.in_service()):
        return None
    # A model that has learnt from other texts, such as an excluded round's, is on another curve.
    learnt, ledger, excluded = set(kept.learnt), project.ledger(), project.decisions().excluded
    curve = {
        each.texts: scores
        for each, scores in tested
        if each.number <= kept.number and each.round not in excluded and learnt >= {*each.learnt}
    }
    suggested = [scores for _, scores in suggestion_scores(project)]
    looked_for = (ledger.labels if r.labels is None else r.labels for r in annotated(ledger.train))
    counts = Counter(chain.from_iterable(looked_for))
    return advise(kept.texts, curve, suggested, {label: counts[label] for label in ledger.labels})

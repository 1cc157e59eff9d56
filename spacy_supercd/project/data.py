"""The steps that look at the annotations themselves."""

from dataclasses import replace
from pathlib import Path

from ..annotation.ledger import Ledger
from ..corpus.checking import Findings, check_records
from ..corpus.readers import Spellings, read_records
from ..corpus.records import Record, annotated
from ..corpus.writers import write_records
from ..errors import SupercdError
from ..util import count
from .folder import Project
from .template import blank_pipeline


def check(project: Project, ledger: Ledger | None = None) -> str:
    """Count the spans by label, and list each one that is changed, dropped or in conflict."""
    ledger, spellings = ledger or project.ledger(), Spellings()
    parts = {"Training": check_records(ledger.train, project.reader, spellings)}
    if ledger.test:
        parts["Test set"] = check_records(ledger.test, project.reader, spellings)
    parts["Training"].notes += [
        f"{record.origin}: not learnt from, as the test set has this text too"
        for record in ledger.held_out
    ]
    for label in project.terms():
        listed = Record("", "assets/terms.txt", labels=[label])
        parts["Training"].errors += spellings.clashes(listed)
    return _summarise(parts, "Spell it one way, or run `supercd labels merge`.")


def check_files(paths: list[Path], lang: str) -> str:
    """The same for files, with no project."""
    nlp, spellings = blank_pipeline(lang), Spellings()
    parts = {str(p): check_records(read_records(p, nlp.vocab), nlp, spellings) for p in paths}
    return _summarise(parts, "Spell it one way.")


def export(project: Project, path: Path, *, test: bool = False) -> str:
    """Write the annotations that training learns from, or those of the test set."""
    project.check_output(path)
    ledger = project.ledger()
    labels = set(ledger.labels)
    records = [
        # With nothing left unknown, other tools can take the text as it is.
        replace(each, labels=None)
        if path.suffix == ".spacy" and labels <= {*(each.labels or [])}
        else each
        for each in annotated(ledger.test if test else ledger.train)
    ]
    write_records(path, records, project.reader)
    others = "" if test or not ledger.test else " The test set is apart: add --test for it."
    if ledger.held_out and not test:
        others += f" {len(ledger.held_out)} that overlap it are in neither: see `supercd check`."
    return f"Wrote {count(len(records), 'text')} to {path}.{others}"


def _summarise(parts: dict[str, Findings], remedy: str) -> str:
    lines = [
        line for name, part in parts.items() for line in (*part.notes, f"{name}: {part.summary()}")
    ]
    if errors := [error for part in parts.values() for error in part.errors]:
        heading = f"Some labels differ only in letter case or spacing. {remedy}"
        raise SupercdError("\n".join([heading, *errors, *lines]))
    return "\n".join(lines)

"""The steps from annotations to a pipeline. Each can be run again, and says what it did."""

from importlib.metadata import version

from spacy.tokens import Doc

from ..corpus.gold import fingerprint
from ..corpus.records import text_key
from ..errors import SupercdError
from ..training.fit import fit
from ..util import count, digest
from .data import check
from .folder import Project


def train(project: Project) -> str:
    """Check the annotations, and train afresh on them unless nothing has changed."""
    ledger, models = project.ledger(), project.models
    project.require_labels(ledger)
    if not (docs := project.examples(ledger)):
        return "No span is confirmed yet, so there is nothing to train on."
    if models.serves(data := data_hash(project, docs)):
        if (current := models.require()).data != data:
            return f"{current.title} stays, as you rolled back to it, until the annotations change."
        return "The pipeline is up to date: it has learnt from every annotation."
    findings = check(project, ledger)
    if kept := next((k for k in models.history() if k.data == data and models.can_load(k)), None):
        models.serve(kept, models.load(kept), data)
        return f"{kept.title} learnt from just these annotations, and is back in service."
    fit(nlp := models.to_refit(), docs)
    last = max(each.round for each in ledger.entries if not each.test)
    kept = models.add(nlp, data=data, round=last, learnt=[text_key(doc.text) for doc in docs])
    return f"{findings}\nTrained on {count(len(docs), 'text')}, as model {kept.number}."


def rollback(project: Project, number: int | None) -> str:
    """Put an earlier model back in service: by default, the one before."""
    models, current = project.models, project.models.require()
    usable = {each.number: each for each in models.history() if models.can_load(each)}
    if number is None:
        number = max((each for each in usable if each < current.number), default=current.number - 1)
    if number not in usable:
        raise SupercdError(f"There is no model {number}. Those that are kept: {list(usable)}.")
    data = data_hash(project, project.examples())
    models.serve(usable[number], models.load(usable[number]), data)
    return (
        f"{usable[number].title} is in service until the annotations change. "
        "To keep a bad round out of later models too, run `supercd exclude ROUND`."
    )


def is_up_to_date(project: Project) -> bool:
    """Whether `train` would leave the pipeline in service as it is."""
    return project.models.serves(data_hash(project, project.examples()))


def data_hash(project: Project, docs: list[Doc]) -> str:
    """A hash of everything that decides the trained pipeline."""
    pipelines = project.pipelines
    setup = [pipelines.config.to_str(), version("spacy-supercd"), pipelines.starter.fingerprint]
    return digest(repr([*setup, fingerprint(docs)]))

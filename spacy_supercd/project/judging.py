"""How good a project's models are. What is slow to work out is saved, as offsets with no text."""

from pydantic import BaseModel, RootModel
from spacy.tokens import Doc

from ..corpus.records import CharSpan, annotated, char_spans, text_key
from ..models.encoder import reuse_features
from ..report.scores import Scores, score
from ..retrieval.judgement import Judgement
from ..training.cross_validation import cross_validate
from ..training.evaluation import predict
from ..util import digest, read_model, write_atomically
from .folder import Project
from .models import Kept


class Found(RootModel):
    """A model's entities in each test text, by a hash of its tokens."""

    root: dict[str, list[CharSpan]] = {}


class HeldOut(BaseModel):
    """For each training text, what a model that never saw it found there."""

    data: str = ""
    texts: list[tuple[list[CharSpan], list[tuple[CharSpan, float]]]] = []


def test_scores(project: Project) -> list[tuple[Kept, Scores]]:
    """Each model's scores on today's test set, unless it learnt from one of those texts."""
    docs = project.docs(annotated(project.ledger().test))
    models, decisions, scored = project.models, project.decisions(), []
    keys = {text_key(doc.text) for doc in docs}
    fair = [kept for kept in models.history() if docs and keys.isdisjoint(kept.learnt)]
    with reuse_features():
        for kept in filter(models.can_load, fair):
            scores = score(map(decisions.relabel, _entities(project, kept, docs)), docs)
            if kept.scores != scores.to_dict():
                kept.scores = scores.to_dict()
                models.update(kept)
            scored.append((kept, scores))
    return scored


def suggestion_scores(project: Project) -> list[tuple[int, Scores]]:
    """Each round's suggestions against its answers, which needs no test set."""
    decisions, scored = project.decisions(), []
    for each in project.rounds():
        pairs = [pair for pair in each.records(decisions) if pair[0].answer and pair[0].model]
        if pairs and each.number not in decisions.excluded:
            suggested = (decisions.relabel(task.suggestions) for task, _ in pairs)
            scored.append((each.number, score(suggested, project.docs([r for _, r in pairs]))))
    return scored


def held_out_judgements(project: Project, docs: list[Doc], data: str) -> list[Judgement]:
    """Cross-validate on the training texts, whose hash is `data`."""
    path = project.models.path.with_name("held_out.json")
    if (saved := read_model(path, HeldOut)).data != data:
        found = cross_validate(project.pipelines.new(), docs)
        saved = HeldOut(data=data, texts=[(j.suggestions, list(j.scores.items())) for j in found])
        write_atomically(path, saved.model_dump_json())
    return [Judgement(entities, dict(scores)) for entities, scores in saved.texts]


def _entities(project: Project, kept: Kept, docs: list[Doc]) -> list[list[CharSpan]]:
    path = project.models.folder(kept) / "test.json"
    found = read_model(path, Found)
    keys = [digest(repr([token.text_with_ws for token in doc])) for doc in docs]
    if new := {key: doc for key, doc in zip(keys, docs, strict=True) if key not in found.root}:
        done = predict(project.models.load(kept), list(new.values()))
        entities = (char_spans(doc.ents) for doc in done)
        found.root.update(zip(new, entities, strict=True))
        write_atomically(path, found.model_dump_json())
    return [found.root[key] for key in keys]

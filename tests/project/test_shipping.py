"""Changing your mind, and what a package holds."""

import json
import zipfile

import pytest
import spacy

import spacy_supercd as supercd
from spacy_supercd.annotation.rounds import Answer
from spacy_supercd.corpus.records import CharSpan
from spacy_supercd.project import learning, packaging, reporting, revising
from spacy_supercd.project.folder import Project

CANARY = "Zyxcanary"


def install(project, folder):
    """Unpack the newest wheel, and load it."""
    wheel = max((project.folder / "packages").glob("*.whl"))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return spacy.load(next(folder.glob("*/*/config.cfg")).parent)


def holds_canary(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    return [path for path in files if CANARY[1:].encode() in path.read_bytes().lower()]


def test_a_story_of_second_thoughts(folder, sample, gold, ask, answer, tmp_path):
    def labels_of(text):
        return next(each.labels for each in project.ledger().train if each.text == text)

    lines = (sample / "texts.jsonl").read_text("utf-8").splitlines(True)
    (folder / "test.jsonl").write_text(
        "".join(lines[40:]) + (sample / "test.jsonl").read_text("utf-8"), "utf-8"
    )
    project = Project(folder, budget=8, test="test.jsonl")
    revising.retire(project, "LANDFORM")
    ask(project)
    answer(project)
    first = project.rounds()[0].tasks[0].text

    # Round 2 has a label more.
    revising.restore(project, "LANDFORM")
    revising.rename(project, "landform", "PEAK")
    ask(project)
    (folder / "renamed.jsonl").write_text("".join(lines).replace("LANDFORM", "PEAK"), "utf-8")
    gold = list(supercd.read_docs(folder / "renamed.jsonl", project.reader))
    answer(project, gold)
    assert labels_of(first) == ["DISH", "SCHOOL"]
    assert labels_of(project.rounds()[1].tasks[0].text) == ["DISH", "PEAK", "SCHOOL"]

    # Round 3 redefines SCHOOL: from now on, only universities.
    learning.train(project)
    revising.review(project, "SCHOOL")
    review = project.rounds()[2]
    assert "is marked here" in review.tasks[0].reason
    assert not any(span.label == "SCHOOL" for each in project.ledger().train for span in each.spans)
    for task in review.tasks:
        words = {span: task.text[span.start : span.end] for span in task.suggestions}
        kept = [span for span in words if span.label != "SCHOOL" or "University" in words[span]]
        task.record(Answer(spans=kept, annotated_for=project.labels(), annotator="terminal"))
    review.save()
    assert len(project.ledger().train) == 15 + 8 + 8

    # Round 4 is nonsense.
    ask(project := Project(folder, budget=24, test="test.jsonl"))
    good = project.models.in_service()
    bad = project.rounds()[3]
    for task in bad.tasks:
        spans = [
            CharSpan(token.idx, token.idx + len(token), "SCHOOL")
            for token in project.reader.make_doc(task.text)
        ]
        task.record(Answer(spans=spans, annotated_for=project.labels(), annotator="terminal"))
    bad.save()
    learning.train(project)
    assert " on the model before" in reporting.evaluate(project)
    with pytest.raises(supercd.SupercdError, match="clearly below"):
        packaging.package(project)

    learning.rollback(project, None)
    assert project.models.in_service().number == good.number
    assert "as you rolled back" in learning.train(project)
    revising.exclude(project, 4)
    assert "back in service" in learning.train(project)
    assert len(project.rounds()[3].tasks[0].answers) == 1

    packaging.package(project, allow_worse=True)
    packaged = install(project, tmp_path / "installed")
    assert packaged.meta["version"] == f"0.{good.number}.0"
    assert packaged.get_pipe("bsr_span_ner").labels == ("DISH", "PEAK", "SCHOOL")
    scored = supercd.evaluate(packaged, project.docs(project.ledger().test))["ents_f"]
    assert scored == pytest.approx(project.models.in_service().scores["ents_f"])
    assert not list(project.models.history_path.glob("encoder-*"))

    revising.merge(project, "PEAK", "SCHOOL")
    learning.train(project)
    with pytest.raises(supercd.SupercdError, match="another model's"):
        packaging.package(Project(folder, test="test.jsonl", version=f"0.{good.number}.0"))


def test_a_model_outlives_its_encoder(folder, tiny_encoder):
    learning.train(project := Project(folder))
    before = project.models.load()("Soup at Yale University").spans["sc"].attrs
    config = folder / "configs/default.cfg"
    other = f"""BSR.v1"
tok2vec = {{"@architectures": "spacy-supercd.Encoder.v1", "name": {json.dumps(tiny_encoder)}}}"""
    config.write_text(
        config.read_text().replace('StarterBSR.v1"\nstarter = ${paths.starter}', other)
    )
    learning.train(project := Project(folder))
    learning.rollback(project, 1)
    assert spacy.load(project.models.path)("Soup at Yale University").spans["sc"].attrs == before


def test_a_pipeline_that_lacks_an_annotation_is_not_packaged(folder, ask, answer):
    ask(project := Project(folder, budget=1))
    answer(project)
    with pytest.raises(supercd.SupercdError, match="out of date"):
        packaging.package(project)


def test_a_base_keeps_its_own_and_no_text_gets_into_the_package(make_folder, ask, answer, tmp_path):
    base = spacy.blank("en")
    base.tokenizer.add_special_case("fish-pie", [{"ORTH": "fish-pie"}])
    pattern = [{"label": "OLD", "pattern": "Yale"}]
    base.add_pipe("entity_ruler").add_patterns(pattern)
    base.add_pipe("span_ruler", config={"spans_key": "sc"}).add_patterns(pattern)
    base.to_disk(tmp_path / "base")
    folder = make_folder(tmp_path / "project", base=str(tmp_path / "base"))
    (folder / "assets/seeds.txt").write_text(f"We ate [{CANARY}seed pie](DISH).")
    (folder / "assets/texts/raw.txt").write_text(f"A {CANARY}one soup.\nSome {CANARY}two for all.")
    ask(project := Project(folder, budget=1))
    assert len(project.reader.make_doc("fish-pie")) == 1
    (folder / "gold.txt").write_text(
        f"A [{CANARY}one soup](DISH).\nSome [{CANARY}two](DISH) for all."
    )
    answer(project, supercd.read_docs(folder / "gold.txt", project.reader))
    ask(project)
    reporting.report(project)
    packaging.package(project)

    doc = install(project, tmp_path / "installed")("We ate pie at Yale University.")
    assert ("Yale", "OLD") in [(ent.text, ent.label_) for ent in doc.ents]
    assert [span.label_ for span in doc.spans["sc"]] == ["OLD"]
    assert "scores" in doc.spans["supercd"].attrs
    assert holds_canary(folder / "rounds")
    assert holds_canary(folder / "training") == holds_canary(tmp_path / "installed") == []
    (metadata,) = tmp_path.glob("installed/*.dist-info/METADATA")
    assert "Requires-Dist: spacy-supercd" in metadata.read_text()


def test_no_text_gets_into_a_pipeline_from_fit_or_spacy_train(
    folder, make_tiny, tiny_starter, tmp_path
):
    (seeds := folder / "assets/seeds.txt").write_text(f"We ate [{CANARY} pie](DISH).")
    nlp = make_tiny()
    supercd.fit(nlp, examples := list(supercd.read_docs(seeds, nlp)))
    supercd.evaluate(nlp, examples)
    retriever = nlp.add_pipe("superposition_retriever", config={"starter": tiny_starter})
    assert retriever.select(examples, [f"Some {CANARY}pool soup."], exclude=[f"{CANARY}test"])
    nlp.to_disk(tmp_path / "fitted")
    settings = {"paths.train": str(seeds), "paths.dev": str(seeds), "training.max_steps": 2}
    spacy.cli.train.train(folder / "configs/default.cfg", tmp_path / "trained", overrides=settings)
    assert holds_canary(tmp_path / "fitted") == holds_canary(tmp_path / "trained") == []
    assert CANARY.encode() not in nlp.to_bytes()


def test_the_report_keeps_text_as_text_and_fits_a_phone(folder, ask, answer, page):
    evil = "<img src=x onerror=document.write(1)>" + "x" * 200
    (folder / "assets/texts/raw.txt").write_text(f"Soup {evil}")
    (folder / "assets/gold.jsonl").write_text(
        json.dumps({"text": f"Soup {evil}", "spans": [[0, 4, "DISH"]]})
    )
    ask(project := Project(folder))
    answer(project, supercd.read_docs(folder / "assets/gold.jsonl", project.reader))
    revising.rename(project, "DISH", "<i>DISH</i>")
    assert "<i>DISH</i>" in reporting.concepts(project)
    reporting.report(project)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((folder / "report.html").as_uri())
    text = page.inner_text("body")
    assert f"Soup<i>DISH</i> {evil}" in text
    assert "cross-validation" in text
    assert page.locator("img, i, script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

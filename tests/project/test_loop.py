import json
import shutil
import zipfile

import pytest
import spacy

import spacy_supercd as supercd
from spacy_supercd.annotation.doccano.offsets import to_utf16
from spacy_supercd.annotation.replay import Replay
from spacy_supercd.corpus.gold import annotated_labels
from spacy_supercd.project import asking, learning
from spacy_supercd.project.folder import Project
from spacy_supercd.project.template import init


@pytest.fixture
def gold(sample, blank):
    return list(supercd.read_docs(sample / "texts.jsonl", blank))[:40]


@pytest.fixture
def folder(tmp_path, sample, gold, tiny_starter):
    folder = tmp_path / "my project"
    init(folder, "en")
    shutil.copy(sample / "seeds.jsonl", folder / "assets")
    (folder / "assets/texts/raw.txt").write_text("\n".join(doc.text for doc in gold), "utf-8")
    config = folder / "configs/default.cfg"
    config.write_text(config.read_text().replace('= "auto"', f"= {json.dumps(tiny_starter)}"))
    return folder


def ask(project):
    asking.index(project)
    learning.train(project)
    return asking.retrieve(project)


def test_ask_annotate_in_doccano_and_learn(folder, run, doccano_server, colleague, gold):
    url, username, password = doccano_server.credentials()

    def workflow(name):
        variables = ["--vars.budget", "4", "--vars.doccano_url", url]
        login = {"DOCCANO_USERNAME": username, "DOCCANO_PASSWORD": password}
        done = run("-m", "spacy", "project", "run", name, folder, *variables, **login)
        assert password not in done.stdout + done.stderr
        return done.stdout

    assert f"{url}/projects/" in workflow("ask")
    colleague.join_newest_project()
    project = Project(folder)
    assert asking.pull(project).startswith("Nothing new is confirmed.")
    assert "up to date" in learning.train(project)
    assert "4 of its 4 texts to go" in asking.retrieve(project)
    asking.push(project)
    assert len(colleague.examples()) == 4
    for example in colleague.examples():
        answer = Replay(gold).answer(example["text"], project.labels())
        colleague.mark(example, *((*to_utf16(example["text"], s), s.label) for s in answer.spans))
        colleague.toggle(example)

    output = workflow("learn")
    assert "Saved 4 new annotations. No round is open." in output
    assert "Trained on 19 texts" in output
    assert "There is no test set" in output
    for task in project.rounds()[0].tasks:
        assert task.answer.spans == Replay(gold).answer(task.text, project.labels()).spans
    for path in [folder / "project.lock", *folder.glob("rounds/**/*.json*")]:
        assert password not in path.read_text("utf-8")


def test_rounds_go_on_until_the_pool_is_used_up(folder, gold, sample):
    test = folder / "test.jsonl"
    test.write_text(
        "".join((sample / "texts.jsonl").read_text("utf-8").splitlines(True)[:10]), "utf-8"
    )
    project = Project(folder, budget=20, test="test.jsonl")
    assert "Round 1 has 20 texts" in ask(project)
    assert "Seeds" in learning.evaluate(project)
    assert "Skipped 20 texts" in asking.close(project)
    assert "Round 2 has 10 texts" in ask(project)
    asking.collect(project, Replay(gold))
    assert "Every sentence of the pool has been used" in ask(project)
    asked = [task.text for each in project.rounds() for task in each.tasks]
    assert sorted(asked) == sorted(doc.text for doc in gold[10:])
    assert [line.split(" (")[0] for line in learning.evaluate(project).splitlines()[2:4]] == [
        "Seeds",
        "Round 2",
    ]
    learning.report(project)
    assert "On the test set" in (folder / "report.html").read_text("utf-8")


def test_the_terminal_needs_no_server(folder, run):
    project = Project(folder, budget=2)
    ask(project)
    assert asking.pull(project).startswith("Nothing is confirmed")
    done = run("-m", "spacy_supercd", "annotate", cwd=folder, input="x\n1 dish\n\ns\n")
    assert "Saved 1 new annotation. No round is open." in done.stdout
    assert len(project.examples()) == 16


def test_the_package_holds_the_pipeline_and_none_of_the_text(folder, tmp_path):
    with open(folder / "assets/seeds.jsonl", "a") as file:
        file.write('{"text": "We ate Zyxcanary pie.", "spans": [[7, 20, "DISH"]]}\n')
    project = Project(folder, version="1.2.0")
    learning.train(project)
    learning.package(project)
    with zipfile.ZipFile(folder / "packages/en_ner-1.2.0-py3-none-any.whl") as wheel:
        assert not any(b"zyxcanary" in wheel.read(name).lower() for name in wheel.namelist())
        assert b"Requires-Dist: spacy-supercd" in wheel.read("en_ner-1.2.0.dist-info/METADATA")
        wheel.extractall(tmp_path / "installed")
    assert spacy.load(tmp_path / "installed/en_ner/en_ner-1.2.0").pipe_names == ["bsr_span_ner"]


def test_a_pipeline_that_lacks_an_annotation_is_not_packaged(folder, gold):
    project = Project(folder, budget=1)
    ask(project)
    asking.collect(project, Replay(gold))
    with pytest.raises(supercd.SupercdError, match="out of date"):
        learning.package(project)


def test_seeds_are_no_negatives_for_a_label_that_they_lack(folder):
    assert annotated_labels(Project(folder).examples()[0], ["DISH", "LATER"]) == ["DISH"]


def test_bad_input_gets_one_line_and_costs_no_model(folder, run):
    project = Project(folder)
    learning.train(project)
    before = project.model_info()
    with open(folder / "assets/seeds.jsonl", "a") as file:
        file.write('{"text": "Oops", "spans": [[0, 9, "DISH"]]}\n')
    done = run("-m", "spacy_supercd", "train", cwd=folder, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: assets/seeds.jsonl, line 16: the span [0, 9, 'DISH']")
    assert "Traceback" not in done.stderr
    assert project.model_info() == before


def test_two_commands_do_not_run_at_once(folder):
    with (
        Project(folder).locked(),
        pytest.raises(supercd.SupercdError, match="Another supercd command"),
        Project(folder).locked(),
    ):
        pass


@pytest.mark.parametrize(
    ("name", "value"),
    [("budget", 0), ("doccano_url", "http://me:secret@127.0.0.1"), ("doccano_url", "127.0.0.1:1")],
)
def test_bad_settings_are_named_and_not_repeated(folder, name, value):
    with pytest.raises(supercd.SupercdError, match=rf"project\.yml: vars\.{name}") as caught:
        Project(folder, **{name: value})
    assert "secret" not in str(caught.value)


def test_learning_needs_doccano_only_while_texts_wait_there(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("SUPERCD_HOME", str(tmp_path))
    project = Project(folder, budget=1)
    ask(project)
    (first,) = project.rounds()
    first.tasks[0].pushed_with = project.labels()
    first.save()
    with pytest.raises(supercd.SupercdError, match="not running"):
        asking.pull(project)
    asking.close(project)
    assert "out of reach" in asking.pull(project)


def test_init_sets_the_language_and_overwrites_nothing(tmp_path):
    init(tmp_path, "DE")
    assert Project(tmp_path).reader.lang == "de"
    with pytest.raises(supercd.SupercdError, match="exists already"):
        init(tmp_path, "en")
    with pytest.raises(supercd.SupercdError, match="language 'klingon'"):
        init(tmp_path / "other", "klingon")

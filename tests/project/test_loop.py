import json
import threading

import pytest

import spacy_supercd as supercd
from spacy_supercd.annotation.replay import Replay
from spacy_supercd.corpus.gold import annotated_labels
from spacy_supercd.project import annotating, asking, data, learning, reporting, revising, watching
from spacy_supercd.project.folder import Project
from spacy_supercd.project.template import init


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
    assert annotating.pull(project).startswith("Nothing new is confirmed.")
    assert "up to date" in learning.train(project)
    assert "4 of its 4 texts to go" in asking.retrieve(project)
    assert "annotate in Doccano" in reporting.status(project)
    annotating.push(project)
    assert len(colleague.examples()) == 4
    assert "**SCHOOL** Such as" in colleague.client.get(colleague.project)["guideline"]
    colleague.annotate(gold)

    output = workflow("learn")
    assert "Saved 4 new annotations. No round is open." in output
    assert "Trained on 19 texts" in output
    assert "There is no test set" in output
    for task in project.rounds()[0].tasks:
        assert task.answer.spans == Replay(gold).answer(task.text, project.labels()).spans
    for path in [folder / "project.lock", *folder.glob("rounds/**/*.json*")]:
        assert password not in path.read_text("utf-8")


def test_watch_pushes_the_next_batch_once_one_is_confirmed(folder, colleague, gold, monkeypatch):
    monkeypatch.setattr(watching, "POLL", 0.05)
    project, said = Project(folder, budget=2), []
    for message in watching.watch(project, batches=2):
        said.append(message)
        if "Annotate and confirm" in message:
            if "Round 1" in message:
                colleague.join_newest_project()
            threading.Timer(0.5, colleague.annotate, [gold]).start()
    assert [len(each.tasks) - len(each.pending) for each in project.rounds()] == [2, 2]
    assert [kept.texts for kept in project.models.history()] == [15, 17, 19]
    assert sum("Annotate and confirm" in message for message in said) == 2


def test_rounds_go_on_until_the_pool_is_used_up(folder, gold, sample, ask, answer):
    lines = (sample / "texts.jsonl").read_text("utf-8").splitlines(True)
    (folder / "test.jsonl").write_text("".join(lines[:10]), "utf-8")
    project = Project(folder, budget=20, test="test.jsonl")
    assert "Round 1 has 20 texts" in ask(project)
    assert "Skipped 20 texts" in annotating.close(project)
    assert "Round 2 has 10 texts" in ask(project)
    answer(project)
    assert "Every text of the pool has been used" in ask(project)
    asked = [task.text for each in project.rounds() for task in each.tasks]
    assert sorted(asked) == sorted(doc.text for doc in gold[10:])
    table = reporting.evaluate(project)
    assert "Model 1 (seeds, 15 texts)  " in table
    assert "Model 2 (round 2, 25 texts) *" in table
    assert "too few to tell" in table


def test_a_test_round_is_random_bare_and_kept_out_for_good(folder, ask, answer):
    ask(Project(folder, budget=25, purpose="test"))
    project = Project(folder, budget=30)
    tested = {task.text for task in project.rounds()[0].tasks if not task.suggestions}
    answer(project)
    assert "Round 2 has 15 texts" in ask(project)
    answer(project)
    assert {record.text for record in project.ledger().test} == tested
    assert tested.isdisjoint(record.text for record in project.ledger().train)
    assert "On the 25 test texts" in reporting.evaluate(project)


def test_a_cold_start_from_terms(folder, ask, answer, caplog):
    (folder / "assets/seeds.jsonl").unlink()
    with pytest.raises(supercd.SupercdError, match="nothing to start from"):
        ask(Project(folder))
    (folder / "assets/terms.txt").write_text("DISH: pad thai, zyx\nCITY: Oslo, New York, York")
    raw = ["We had Pad  Thai in New York.", "Oslovians ski.", "I saw Oslo.", "It rained."]
    (folder / "assets/texts/raw.txt").write_text("\n".join(raw))
    ask(project := Project(folder))
    found = {t.text: [s.describe(t.text) for s in t.suggestions] for t in project.rounds()[0].tasks}
    assert found == {raw[0]: ["[Pad  Thai](DISH)", "[New York](CITY)"], raw[2]: ["[Oslo](CITY)"]}
    assert "No text has these terms of DISH: zyx" in caplog.text
    (folder / "gold.txt").write_text("# labels: DISH, CITY\n" + raw[0] + "\nI saw [Oslo](CITY).")
    answer(project, supercd.read_docs(folder / "gold.txt", project.reader))
    assert "Round 2 has 2 texts" in ask(project)


def test_a_round_can_aim_at_one_label(folder, ask):
    ask(project := Project(folder, budget=3, aim="dish"))
    assert {task.reason.split(":")[0] for task in project.rounds()[0].tasks} == {"DISH"}


@pytest.mark.parametrize("name", ["all.jsonl", "all.conll", "all.spacy"])
def test_ids_and_offsets_survive_to_the_export(folder, gold, ask, answer, name):
    first, twin = " ".join(doc.text for doc in gold[:5]), gold[1].text
    table = f'id,text\nd1,"{first}"\nd2,"  {twin}"\nd3,"{twin.upper()}"'
    (folder / "assets/texts/raw.txt").unlink()
    (folder / "assets/texts.csv").write_text(table, "utf-8")
    ask(project := Project(folder))
    answer(project)
    data.export(project, folder / "exports" / name)
    docs = {doc.text: doc for doc in supercd.read_docs(folder / "exports" / name, project.reader)}
    assert len(docs) == 20
    assert docs[twin].user_data["places"] == [
        {"id": "d1", "start": first.index(twin), "exact": True},
        {"id": "d2", "start": 2, "exact": True},
        {"id": "d3", "start": 0, "exact": False},
    ]
    assert list(map(str, docs[twin].spans["sc"])) == list(map(str, gold[1].spans["sc"]))
    with pytest.raises(supercd.SupercdError, match="the project reads"):
        data.export(project, folder / "assets/seeds.jsonl")


def test_the_terminal_needs_no_server(folder, run, ask):
    ask(project := Project(folder, budget=2))
    assert annotating.pull(project).startswith("No round went to Doccano")
    done = run("-m", "spacy_supercd", "annotate", cwd=folder, input="x\n1 dish\n\ns\n")
    assert "Saved 1 new annotation. No round is open." in done.stdout
    assert "`spacy project run train`" in reporting.status(project)


def test_an_export_from_doccano_must_hold_only_approved_texts(folder, ask):
    ask(project := Project(folder, budget=2))
    annotating.push_file(project, path := folder / "exports/round.jsonl")
    with pytest.raises(supercd.SupercdError, match="only approved"):
        annotating.pull_file(project, path, approved=False)
    assert "Saved 2" in annotating.pull_file(project, path, approved=True)


def test_seeds_are_no_negatives_for_a_label_that_came_later(folder, ask):
    (folder / "assets/seeds.txt").write_text("In [Oslo](CITY)")
    (folder / "assets/seeds.old.txt").write_text("In [Rome](UNREAD)")
    ask(project := Project(folder, budget=1))
    with open(folder / "assets/seeds.jsonl", "a") as file:
        file.write('{"text": "Ibsen", "spans": [[0, 5, "WHO"]]}\n')
    assert project.labels() == ["CITY", "DISH", "LANDFORM", "SCHOOL", "WHO"]
    assert annotated_labels(project.docs(project.seeds())[0], ["CITY", "DISH", "WHO"]) == ["DISH"]
    with pytest.raises(supercd.SupercdError, match="is another label"):
        revising.rename(project, "CITY", "WHO")


def test_a_test_file_hides_no_false_positive_and_scores_no_model_that_saw_it(folder, seeds):
    learning.train(Project(folder))
    (folder / "test.txt").write_text(f"Some [soup](DISH)\n[Yale](SCHOOL)\n{seeds[0].text}", "utf-8")
    project = Project(folder, test="test.txt")
    assert [each.labels for each in project.ledger().test] == [["DISH", "SCHOOL"]] * 3
    with pytest.raises(supercd.SupercdError, match="has learnt from test texts"):
        reporting.evaluate(project)
    learning.train(project)
    assert "Model 1" not in reporting.evaluate(project)


def test_training_checks_first(folder):
    line = {"text": "In Oslo", "spans": [[3, 5, "DISH"]]}
    (folder / "assets/seeds.json").write_text(json.dumps(line))
    assert "seeds.json, line 1: snapped: [Os](DISH)" in learning.train(Project(folder))
    (folder / "assets/seeds.txt").write_text("Some [soup](Dish)")
    with pytest.raises(
        supercd.SupercdError, match=r"seeds\.txt, line 1: the label 'Dish' is spelt"
    ):
        learning.train(Project(folder))


def test_bad_input_gets_one_line_and_costs_no_model(folder, run):
    learning.train(project := Project(folder))
    before = project.models.in_service()
    with open(folder / "assets/seeds.jsonl", "a") as file:
        file.write('{"text": "Oops", "spans": [[0, 9, "DISH"]]}\n')
    done = run("-m", "spacy_supercd", "train", cwd=folder, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: assets/seeds.jsonl, line 16: the span [0, 9, 'DISH']")
    assert "Traceback" not in done.stderr
    assert project.models.in_service() == before


@pytest.mark.parametrize(
    ("name", "value"),
    [("budget", 0), ("doccano_url", "http://me:secret@127.0.0.1"), ("doccano_url", "127.0.0.1:1")],
)
def test_bad_settings_are_named_and_not_repeated(folder, name, value):
    with pytest.raises(supercd.SupercdError, match=rf"project\.yml: vars\.{name}") as caught:
        Project(folder, **{name: value})
    assert "secret" not in str(caught.value)


def test_learning_needs_doccano_only_while_texts_wait_there(
    folder, admin, ask, tmp_path, monkeypatch
):
    ask(project := Project(folder, budget=1))
    annotating.push(project)
    monkeypatch.setenv("SUPERCD_HOME", str(tmp_path))
    with pytest.raises(supercd.SupercdError, match="not running"):
        annotating.pull(project)
    annotating.close(project)
    assert "out of reach" in annotating.pull(project)


def test_init_sets_the_language_and_overwrites_nothing(tmp_path):
    assert "Back up rounds/" in init(tmp_path, "DE")
    assert Project(tmp_path).reader.lang == "de"
    with pytest.raises(supercd.SupercdError, match="exists already"):
        init(tmp_path, "en")
    with pytest.raises(supercd.SupercdError, match="language 'klingon'"):
        init(tmp_path / "other", "klingon")

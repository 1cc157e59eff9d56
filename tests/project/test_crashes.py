"""Kill each step at random points, fill the disk, and run two steps at once."""

import multiprocessing
import os
import random
import resource
import shutil
import signal
import sqlite3
import sys

import pytest
import spacy

from spacy_supercd import shards
from spacy_supercd.annotation.replay import Replay
from spacy_supercd.errors import Busy
from spacy_supercd.project import annotating, asking, learning
from spacy_supercd.project.folder import Project

# What a step does to the disk or the server. Between two of these, a kill changes nothing.
EFFECTS = {"open", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "http.client.send"}

fork = multiprocessing.get_context("fork")


def start(step, folder, kill_at=None, prepare=lambda: None):
    """Run a step in a process that counts its effects, and is killed just before one."""
    effects = fork.RawValue("i")

    def count(event, arguments):
        if event in EFFECTS and (event != "open" or arguments[2] & os.O_WRONLY):
            effects.value += 1
            if effects.value == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)

    def main():
        prepare()
        sys.addaudithook(count)
        with Project(folder).locked() as project:
            step(project)

    (process := fork.Process(target=main)).start()
    process.effects = effects
    return process


def finish(process):
    process.join(120)
    return process.exitcode


@pytest.fixture(scope="module")
def opened(make_folder, tmp_path_factory, ask):
    """A project with a model and an open round."""
    folder = make_folder(tmp_path_factory.mktemp("opened"))
    (folder / "assets/seeds.jsonl").write_text("")
    (folder / "assets/seeds.txt").write_text("Some [soup](DISH) at [Yale](SCHOOL)")
    ask(Project(folder, budget=3))
    return folder


@pytest.fixture
def kills(tmp_path):
    """Yield copies of a project in which a step was killed, then ran again to its end."""

    def kills(step, original, times, check_between=lambda project: None):
        def copy(name):
            return shutil.copytree(original, tmp_path / f"{step.__name__}-{name}")

        whole = start(step, copy("whole"))
        assert finish(whole) == 0
        assert whole.effects.value >= times
        for point in random.Random(0).sample(range(1, whole.effects.value + 1), times):
            folder = copy(point)
            assert finish(start(step, folder, point)) == -signal.SIGKILL
            with Project(folder).locked() as project:
                check_between(project)
                step(project)
            yield project

    return kills


def test_a_killed_push_adds_nothing_twice(kills, opened, admin):
    projects = len(admin.pages("projects")) + 1
    for done, project in enumerate(kills(annotating.push, opened, 14), 1):
        remote, (first,) = annotating.find_remote(project, admin), project.rounds()
        found = [
            (each["text"], len(admin.get(f"{remote.path}/examples/{each['id']}/spans")))
            for each in remote.examples()
        ]
        assert found == [(task.text, len(task.suggestions)) for task in first.tasks]
        assert len(admin.pages("projects")) == projects + done


def test_a_killed_pull_loses_and_doubles_nothing(kills, opened, colleague, gold, tmp_path):
    annotating.push(Project(pushed := shutil.copytree(opened, tmp_path / "pushed")))
    colleague.join_newest_project()
    colleague.annotate(gold)
    for project in kills(annotating.pull, pushed, 12):
        for task in project.rounds()[0].tasks:
            expected = Replay(gold).answer(task.text, project.labels()).spans
            assert [each.spans for each in task.answers] == [task.answer.spans] == [expected]


@pytest.mark.parametrize("share", [0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1])
def test_a_killed_index_resumes(share, opened, tmp_path, monkeypatch):
    """SQLite's writes raise no audit event, so its statements are counted."""
    monkeypatch.setattr(shards, "TEXTS", 8)
    statements, connect = fork.RawValue("i"), sqlite3.connect

    def index(name, kill_at=None):
        def count(_):
            statements.value += 1
            if statements.value == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)

        def traced(*arguments, **options):
            (connection := connect(*arguments, **options)).set_trace_callback(count)
            return connection

        statements.value = 0
        folder = shutil.copytree(opened, tmp_path / name, ignore=shutil.ignore_patterns("pool"))
        return finish(
            start(asking.index, folder, prepare=lambda: setattr(sqlite3, "connect", traced))
        )

    assert index("whole") == 0
    assert index("killed", int(share * statements.value)) == -signal.SIGKILL
    asking.index(project := Project(tmp_path / "killed"))
    resumed, whole = (asking.open_pool(each).excerpt() for each in (project, Project(opened)))
    assert resumed.sentences == whole.sentences
    assert (resumed.mentions.offsets == whole.mentions.offsets).all()


def test_a_killed_train_leaves_a_whole_pipeline(kills, opened, tmp_path):
    changed = shutil.copytree(opened, tmp_path / "changed")
    (changed / "assets/seeds.txt").write_text("Some [pie](DISH) in [Oslo](CITY)")

    def labels(project):
        (nlp := spacy.load(project.models.path))("It runs.")
        return nlp.get_pipe("bsr_span_ner").labels

    for project in kills(learning.train, changed, 12, check_between=labels):
        assert labels(project) == ("CITY", "DISH")
        assert [kept.number for kept in project.models.history()] == [1, 2]


@pytest.mark.parametrize(("step", "room"), [(annotating.close, 100), (learning.train, 400_000)])
def test_a_full_disk_leaves_the_earlier_files_whole(step, room, opened, tmp_path):
    folder = shutil.copytree(opened, tmp_path / "full")
    (folder / "assets/seeds.txt").write_text("Some [pie](DISH)")
    before = {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert finish(start(step, folder, prepare=fill_the_disk)) == 1
    assert {path: path.read_bytes() for path in before} == before
    assert not list(folder.rglob("*.draft"))


def test_two_commands_at_once_do_not_corrupt_a_project(opened, tmp_path):
    annotating.close(project := Project(folder := shutil.copytree(opened, tmp_path / "both")))
    assert 0 in [finish(each) for each in [start(asking.retrieve, folder) for _ in range(2)]]
    assert [bool(each.pending) for each in project.rounds()] == [False, True]
    with project.locked(), pytest.raises(Busy), Project(folder).locked():
        pass

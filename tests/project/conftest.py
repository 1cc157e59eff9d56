import json
import shutil

import pytest

import spacy_supercd as supercd
from spacy_supercd.annotation.replay import Replay
from spacy_supercd.project import annotating, asking, learning
from spacy_supercd.project.template import init


@pytest.fixture(scope="session")
def gold(sample, blank):
    return list(supercd.read_docs(sample / "texts.jsonl", blank))[:40]


@pytest.fixture(scope="session")
def make_folder(sample, gold, tiny_starter):
    def make(folder, **options):
        init(folder, **options)
        shutil.copy(sample / "seeds.jsonl", folder / "assets")
        (folder / "assets/texts/raw.txt").write_text("\n".join(doc.text for doc in gold), "utf-8")
        config = folder / "configs/default.cfg"
        config.write_text(config.read_text().replace('= "auto"', f"= {json.dumps(tiny_starter)}"))
        return folder

    return make


@pytest.fixture
def folder(make_folder, tmp_path):
    return make_folder(tmp_path / "my project")


@pytest.fixture(scope="session")
def ask():
    def ask(project):
        learning.train(project)
        asking.index(project)
        return asking.retrieve(project)

    return ask


@pytest.fixture(scope="session")
def answer(gold):
    return lambda project, docs=gold: annotating.collect(project, Replay(docs))

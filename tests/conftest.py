import os
import shutil
import socket
import subprocess
import sys
from dataclasses import astuple

import pytest
import spacy
import torch
from hypothesis import settings
from playwright.sync_api import sync_playwright
from tokenizers import ByteLevelBPETokenizer
from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

import spacy_supercd as supercd
from spacy_supercd.annotation.doccano.client import Client
from spacy_supercd.annotation.doccano.server import LocalServer
from spacy_supercd.annotation.replay import Replay
from spacy_supercd.corpus.doccano import to_utf16
from spacy_supercd.training.pretrain import pretrain
from spacy_supercd.training.recipe import Recipe
from spacy_supercd.util import RESOURCES

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample():
    return RESOURCES / "sample"


@pytest.fixture(scope="session")
def blank():
    return spacy.blank("en")


@pytest.fixture
def seeds(sample, blank):
    return list(supercd.read_docs(sample / "seeds.jsonl", blank))


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, sample, blank):
    """A real RoBERTa, small and untrained."""
    folder = tmp_path_factory.mktemp("encoder")
    pieces = ByteLevelBPETokenizer(add_prefix_space=True)
    texts = [doc.text for doc in supercd.read_docs(sample / "texts.jsonl", blank)]
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces.train_from_iterator(texts, 1200, 1, show_progress=False, special_tokens=special)
    pieces.save_model(str(folder))
    RobertaTokenizer.from_pretrained(folder).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "num_attention_heads": 2, "intermediate_size": 64}
    config = RobertaConfig(vocab_size=1200, num_hidden_layers=2, **sizes)
    RobertaModel(config, add_pooling_layer=False).save_pretrained(folder)  # as roberta-base is
    return str(folder)


@pytest.fixture(scope="session")
def tiny_recipe(tiny_encoder, sample):
    return Recipe(
        encoder={"name": tiny_encoder, "layers": 2, "rank": 2, "first_adapted_layer": 1},
        corpora={"sample": {"files": [sample / "texts.jsonl"]}},
        spans={"hidden": 32, "lstm": 8, "biaffine": 4},
        concepts={"steps": 30},
        training={"epochs": 4, "checkpoint_every": 10, "span_rate": 0.01},
    )


@pytest.fixture(scope="session")
def tiny_starter(tmp_path_factory, tiny_recipe):
    folder = tmp_path_factory.mktemp("starter")
    pretrain(tiny_recipe, folder, tmp_path_factory.mktemp("checkpoints"))
    return str(folder)


@pytest.fixture(scope="session")
def make_tiny(tiny_starter):
    def make(**config):
        nlp = spacy.blank("en")
        nlp.add_pipe("bsr_span_ner", config={"model": {"starter": tiny_starter}, **config})
        return nlp

    return make


@pytest.fixture(scope="session")
def tiny(make_tiny, sample):
    """The tiny starter, fitted to the sample's seeds. Not to be changed."""
    supercd.fit(nlp := make_tiny(), supercd.read_docs(sample / "seeds.jsonl", nlp))
    return nlp


@pytest.fixture(scope="session")
def english(sample):
    """The shipped starter on the real encoder, fitted to the sample's seeds. Not to be changed."""
    nlp = spacy.blank("en")
    nlp.add_pipe("bsr_span_ner")
    supercd.fit(nlp, supercd.read_docs(sample / "seeds.jsonl", nlp))
    return nlp


@pytest.fixture(scope="session")
def run():
    """Run a Python module in a fresh process."""

    def run(*arguments, cwd=None, check=True, input=None, **environment):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=cwd,
            input=input,
            env={**os.environ, **environment},
            capture_output=True,
            timeout=600,
            text=True,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def doccano_server(tmp_path_factory, free_port):
    """A real Doccano, installed and started as `supercd doccano serve` does it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUPERCD_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("DATABASE_URL", "postgres://127.0.0.1:1/of-another-program")
        server = LocalServer()
        with server.running(free_port()):
            yield server


@pytest.fixture(scope="session")
def admin(doccano_server):
    return Client.connect("")


class Colleague:
    """A second user, who annotates through the API as the web page does."""

    password = "a colleague's password"

    def __init__(self, admin, name="second"):
        self.admin, self.name = admin, name
        twice = {"password1": self.password, "password2": self.password}
        self.id = admin.post("users/create", username=name, **twice)["id"]
        self.client = Client(admin.url, name, self.password)

    def join_newest_project(self):
        self.project = f"projects/{max(each['id'] for each in self.admin.pages('projects'))}"
        role = next(each["id"] for each in self.admin.get("roles") if each["name"] == "annotator")
        self.admin.post(f"{self.project}/members", user=self.id, role=role)

    def labels(self):
        return {each["text"]: each["id"] for each in self.client.get(f"{self.project}/span-types")}

    def examples(self):
        return self.client.pages(f"{self.project}/examples")

    def spans(self, example):
        return self.client.get(f"{self.project}/examples/{example['id']}/spans")

    def mark(self, example, *spans):
        path = f"{self.project}/examples/{example['id']}/spans"
        for old in self.spans(example):
            self.send("DELETE", f"{path}/{old['id']}", self.client)
        for start, end, label in spans:
            self.client.post(path, start_offset=start, end_offset=end, label=self.labels()[label])

    def toggle(self, example):
        self.client.post(f"{self.project}/examples/{example['id']}/states")

    def annotate(self, gold):
        """Give each text that is not confirmed its gold spans, and confirm it."""
        for example in self.examples():
            if not example["is_confirmed"]:
                spans = Replay(gold).answer(example["text"], list(self.labels())).spans
                self.mark(example, *map(astuple, to_utf16(example["text"], spans)))
                self.toggle(example)

    def as_admin(self, method, path, **fields):
        self.send(method, f"{self.project}{path}", self.admin, **fields)

    def send(self, method, path, client, **fields):
        client._session.request(method, f"{client.url}/v1/{path}", json=fields).raise_for_status()


@pytest.fixture(scope="session")
def colleague(admin):
    return Colleague(admin)


@pytest.fixture(scope="session")
def new_colleague():
    return Colleague


@pytest.fixture
def page():
    """A tab of headless Chromium that can reach nothing but this machine."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    local = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[*quiet, local])
        yield browser.new_page()
        browser.close()

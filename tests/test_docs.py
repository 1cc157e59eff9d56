"""The manual's examples. The tutorial runs whole in test_install.py."""

import re
import shlex
from pathlib import Path

import pytest
import spacy
import srsly
import typer
from confection import Config

import spacy_supercd as supercd
from spacy_supercd.cli import app
from spacy_supercd.corpus.terms import read_terms
from spacy_supercd.project.settings import Settings
from spacy_supercd.training.recipe import Recipe

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("spacy_supercd/**/*.md")]


def blocks(language, pages=PAGES):
    found = ((p, re.findall(r"```(\w*)\n(.*?)```", p.read_text("utf-8"), re.S)) for p in pages)
    return [
        pytest.param(code, id=p.stem) for p, own in found for kind, code in own if kind == language
    ]


def commands(group=None, prefix=""):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield (
                prefix + name,
                {option for each in command.params for option in each.opts if option[:2] == "--"},
            )


@pytest.mark.parametrize(
    "code", blocks("python", [each for each in PAGES[1:] if each.stem != "tutorial"])
)
def test_python_runs(code, tiny, make_tiny, seeds, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "training").mkdir()
    tiny.to_disk("training/model")
    nlp = make_tiny() if "supercd.fit" in code else spacy.blank("en")
    data = {"train": seeds[::5], "test": seeds, "earlier": seeds[::3], "later": seeds[1::3]}
    exec(code, {"spacy": spacy, "supercd": supercd, "nlp": nlp, **data})


@pytest.mark.parametrize("code", blocks("sh"))
def test_commands_exist_with_their_options(code):
    known, project = dict(commands()), srsly.read_yaml(ROOT / "project.yml")
    steps = {*project["workflows"], *(each["name"] for each in project["commands"])}
    for line in code.splitlines():
        words = shlex.split(line, comments=True)
        options = {word for word in words if word.startswith("--")}
        match words:
            case ["supercd", "pretrain", *_]:
                assert all("." in each for each in options - known["pretrain"])
            case ["supercd", first, *rest]:
                assert options <= known.get(first, known.get(" ".join([first, *rest[:1]])))
            case ["spacy", "project", "run", step, *_]:
                assert step in steps
                assert {each.removeprefix("--vars.") for each in options} <= {
                    *Settings.model_fields
                }
            case ["make", target]:
                assert f"\n{target}:" in (ROOT / "Makefile").read_text()
        assert all((ROOT / w).exists() for w in words if w.startswith(("benchmarks/", "configs/")))


def test_the_reference_has_every_command_and_setting():
    rows = (ROOT / "docs/commands.md").read_text("utf-8").splitlines()
    for name, options in commands():
        (row,) = (each for each in rows if re.match(rf"\|[^|]*`{name}[ `]", each))
        assert set(re.findall(r"--[\w-]+", row.split("|")[2])) == options, name
    assert all(
        f"`{name}`" in (ROOT / "docs/projects.md").read_text("utf-8")
        for name in Settings.model_fields
    )


@pytest.mark.parametrize("code", blocks("ini"))
def test_configs_resolve(code, tmp_path):
    if "[encoder]" in code:
        (tmp_path / "recipe.cfg").write_text(code)
        assert Recipe.load(tmp_path / "recipe.cfg", {}).corpora
    else:
        default = (ROOT / "configs/default.cfg").read_text("utf-8")
        config = Config().from_str(default if code in default else f"{default}\n{code}")
        assert spacy.util.load_model_from_config(config, auto_fill=True).pipe_names


@pytest.mark.parametrize("code", blocks("json") + blocks("", [ROOT / "docs/formats.md"]))
def test_files_read(code, blank, tmp_path):
    path = tmp_path / ("file.jsonl" if code.startswith("{") else "file.txt")
    path.write_text(code, "utf-8")
    if code.startswith("DISH:"):
        assert "fish, chips and peas" in read_terms(path)["DISH"]
    else:
        assert "SCHOOL" in {
            s.label_ for doc in supercd.read_docs(path, blank) for s in doc.spans["sc"]
        }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*\]\([^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]

"""Make a new project folder."""

import json
from pathlib import Path

import spacy
from confection import Config
from spacy.language import Language

from ..corpus.gold import SPANS_KEY
from ..errors import SupercdError
from ..util import RESOURCES, write_atomically
from .pipelines import load_pipeline

TEMPLATE = RESOURCES / "project"

GITIGNORE = """\
# These hold your texts. Back up rounds/: annotations cannot be recomputed.
/assets/
/rounds/
/pool/
/exports/
/report.html
.*.draft
# These can be made again.
/training/
/packages/
/project.lock
/.supercd.lock
"""


def blank_pipeline(lang: str) -> Language:
    """An empty pipeline for a language code as a user typed it."""
    try:
        return spacy.blank(lang.lower())
    except (ImportError, AttributeError) as error:
        raise SupercdError(f"spaCy cannot tokenise the language {lang!r}: {error}") from None


def init(folder: Path, lang: str | None = None, base: str | None = None) -> str:
    """Write project.yml, its config and the places for the user's files. Overwrite nothing."""
    nlp = load_pipeline(base) if base else blank_pipeline(lang or "en")
    if base and lang and blank_pipeline(lang).lang != nlp.lang:
        raise SupercdError(f"The base pipeline's language is {nlp.lang!r}. Leave out --lang.")
    project, config = (
        (TEMPLATE / name).read_text("utf-8") for name in ("project.yml", "default.cfg")
    )
    config = config.replace('lang = "en"', f'lang = "{nlp.lang}"')
    if base:
        where = Path(base).resolve().as_posix() if Path(base).exists() else base
        project = project.replace('base: ""', f"base: {json.dumps(where, ensure_ascii=False)}")
        config = _fit_into(nlp, config)
    files = {"project.yml": project, "configs/default.cfg": config}
    for name in files:
        if (folder / name).exists():
            raise SupercdError(f"{folder / name} exists already. Name another folder.")
    (folder / "assets" / "texts").mkdir(parents=True, exist_ok=True)
    for name in ("seeds.txt", "terms.txt", "guidelines.md"):
        (folder / "assets" / name).touch()
    for name, content in files.items():
        write_atomically(folder / name, content)
    with open(folder / ".gitignore", "a", encoding="utf-8") as file:
        file.write(f"\n{GITIGNORE}" if file.tell() else GITIGNORE)
    return f"""\
Made a project in {folder}. In that folder:
  1. Write about five examples a label in assets/seeds.txt, each on a line such as
       She left [Inderkum High](SCHOOL).
     Or list a few terms a label in assets/terms.txt, as in
       DISH: ramen, pad thai
  2. Put raw text in assets/texts/, such as .txt, .csv or .jsonl files.
  3. Start `supercd doccano serve` in another terminal, run `supercd watch`, and annotate.
     Or annotate with no Doccano: `spacy project run ask-terminal`.
`supercd status` always says what to do next.
Your text will be in assets/, rounds/, pool/, exports/ and report.html, which git now ignores.
Back up rounds/ yourself: annotations cannot be recomputed."""


def _fit_into(base: Language, config: str) -> str:
    """Take the base's kind of tokenizer, and a key in `doc.spans` that it leaves free."""
    tokenizer = Config({"nlp": {"tokenizer": base.config["nlp"]["tokenizer"]}}).to_str()
    block = tokenizer[tokenizer.index("[nlp.tokenizer]") :]
    settings, taken = base.config.to_str(), base("A short text.").spans
    keys = (SPANS_KEY, *(f"supercd{number or ''}" for number in range(100)))
    key = next(each for each in keys if each not in taken and f'"{each}"' not in settings)
    factory = 'factory = "bsr_span_ner"\n'
    config = config.replace(factory, f'{factory}spans_key = "{key}"\n')
    return config.replace("[components]\n", f"{block}\n\n[components]\n")

"""Make a new project folder."""

from pathlib import Path

import spacy
from spacy.language import Language

from ..errors import SupercdError
from ..util import RESOURCES, write_atomically

TEMPLATE = RESOURCES / "project"

GITIGNORE = """\
# These hold your texts. Back up rounds/: annotations cannot be recomputed.
/assets/
/rounds/
/pool/
/report.html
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


def init(folder: Path, lang: str) -> str:
    """Write project.yml, its config and the places for the user's files. Overwrite nothing."""
    lang = blank_pipeline(lang).lang or lang
    config = (TEMPLATE / "default.cfg").read_text(encoding="utf-8")
    files = {
        "project.yml": (TEMPLATE / "project.yml").read_text(encoding="utf-8"),
        "configs/default.cfg": config.replace('lang = "en"', f'lang = "{lang}"'),
    }
    for name in files:
        if (folder / name).exists():
            raise SupercdError(f"{folder / name} exists already. Name another folder.")
    (folder / "assets" / "texts").mkdir(parents=True, exist_ok=True)
    (folder / "assets" / "seeds.jsonl").touch()
    for name, content in files.items():
        write_atomically(folder / name, content)
    with open(folder / ".gitignore", "a", encoding="utf-8") as file:
        file.write(f"\n{GITIGNORE}" if file.tell() else GITIGNORE)
    return f"""\
Made a project in {folder}. In that folder:
  1. Write about five examples a label in assets/seeds.jsonl, each on a line such as
     {{"text": "She left Inderkum High.", "spans": [[9, 22, "SCHOOL"]]}}
  2. Put raw text in assets/texts/, as .txt files with one text a line.
  3. Start `supercd doccano serve` in another terminal.
  4. Run `spacy project run ask`, annotate, run `spacy project run learn`, and repeat."""

"""One round as a user runs it: an installed wheel, `supercd init`, `ask`, Doccano and `learn`.

A second Doccano user enters the corpus's gold labels through the API. Exits with an error unless
the test F1 ends at 50 or more, and above where it began.
"""

import gzip
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import Bench

from spacy_supercd.annotation.doccano.client import Client
from spacy_supercd.annotation.replay import Replay
from spacy_supercd.corpus.doccano import to_utf16

CHECKOUT = Path(__file__).resolve().parent.parent
CORPUS = "wnut17"
TARGET = 50


def run(*command: str | Path, cwd: Path) -> float:
    """Run a command, and return the seconds that it took."""
    start = time.perf_counter()
    subprocess.run(command, cwd=cwd, check=True)
    return time.perf_counter() - start


def install_wheel(folder: Path) -> Path:
    """Build the wheel, install it in a new environment, and return that one's programs."""
    build = [sys.executable, "-m", "build", "--outdir", folder, CHECKOUT]
    subprocess.run(build, check=True, capture_output=True)
    run(sys.executable, "-m", "venv", "env", cwd=folder)
    programs = folder / "env" / "bin"
    wheel, constraints = next(folder.glob("*.whl")), CHECKOUT / "constraints.txt"
    run(programs / "pip", "install", "--quiet", "--constraint", constraints, wheel, cwd=folder)
    run(programs / "pip", "check", cwd=folder)
    return programs


def write_assets(bench: Bench, assets: Path) -> None:
    """Seed set 0 with its labels, and the rest of the training file as raw text."""
    lines = gzip.decompress((bench.data / CORPUS / "train.jsonl.gz").read_bytes()).splitlines()
    chosen = bench.draws(CORPUS, "splits")[0]
    seeds = "\n".join(lines[i].decode() for i in chosen)
    raw = "\n".join(
        doc.text for i, doc in enumerate(bench.read(CORPUS, "train")) if i not in chosen
    )
    (assets / "seeds.jsonl").write_text(seeds, encoding="utf-8")
    (assets / "texts" / "raw.txt").write_text(raw, encoding="utf-8")


@contextmanager
def doccano(programs: Path) -> Iterator[None]:
    """Keep `supercd doccano serve` running, on a free port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [programs / "supercd", "doccano", "serve", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            print(server.stdout.readline())  # it says where to log in once it is ready
            yield
        finally:
            server.terminate()


def annotate(gold: Replay) -> None:
    """As a second user, replace each text's suggestions with its gold spans, and confirm it."""
    admin, password = Client.connect(""), secrets.token_urlsafe()
    project = f"projects/{admin.pages('projects')[0]['id']}"
    user = admin.post("users/create", username="second", password1=password, password2=password)
    role = next(each["id"] for each in admin.get("roles") if each["name"] == "annotator")
    admin.post(f"{project}/members", user=user["id"], role=role)
    second = Client(admin.url, "second", password)
    labels = {each["text"]: each["id"] for each in second.get(f"{project}/span-types")}
    for example in second.pages(f"{project}/examples"):
        path = f"{project}/examples/{example['id']}"
        second._session.delete(f"{second.url}/v1/{path}/spans").raise_for_status()
        for span in to_utf16(example["text"], gold.answer(example["text"], list(labels)).spans):
            offsets = {"start_offset": span.start, "end_offset": span.end}
            second.post(f"{path}/spans", **offsets, label=labels[span.label])
        second.post(f"{path}/states")


def main() -> None:
    """Run the round in a temporary folder, and print the scores."""
    bench = Bench(__doc__)
    with tempfile.TemporaryDirectory() as name:
        folder, project = Path(name), Path(name, "project")
        os.environ["SUPERCD_HOME"] = str(folder / "home")
        programs = install_wheel(folder)
        run(programs / "supercd", "init", project, "--lang", "en", cwd=folder)
        write_assets(bench, project / "assets")
        workflow = [programs / "spacy", "project", "run"]
        test = ["--vars.test", bench.data / CORPUS / "test.jsonl.gz"]
        with doccano(programs):
            asking = run(*workflow, "ask", ".", *test, cwd=project)
            annotate(Replay(bench.read(CORPUS, "train")))
            learning = run(*workflow, "learn", ".", *test, cwd=project)
        kept = sorted(project.glob("training/history/*/model.json"))
        scores = [json.loads(path.read_bytes())["scores"] for path in kept]
    before, after = (100 * each["ents_f"] for each in scores)
    print(f"Test F1: {before:.1f} before the round, {after:.1f} after it")
    print(f"ask: {asking:.0f} s, learn: {learning:.0f} s")
    if after < TARGET or after <= before:
        sys.exit(f"The target is at least {TARGET}, and above the F1 before the round.")


if __name__ == "__main__":
    main()

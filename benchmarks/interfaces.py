"""Each command as a user runs it, and how long annotators wait for the next batch under `watch`."""

import os
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from common import Bench, print_row
from doccano_round import doccano
from pools import index_synthetically, make_project, numbered, real_texts
from timing import PYTHON, SPACY, SUPERCD, describe, measure, measure_call

from spacy_supercd.annotation.doccano.client import Client

POOL = 100_000
BATCHES = 3
# spaCy imports every plugin's entry points, so this hides ours.
WITHOUT_US = """
from importlib.metadata import EntryPoint
load = EntryPoint.load
EntryPoint.load = lambda self: None if "supercd" in self.module else load(self)
"""
BLANK = "import spacy; spacy.blank('en')"


def confirm_all() -> None:
    """Accept the suggestions of the newest project's texts."""
    admin = Client.connect("")
    project = f"projects/{max(each['id'] for each in admin.pages('projects'))}"
    for example in admin.pages(f"{project}/examples"):
        if not example["is_confirmed"]:
            admin.post(f"{project}/examples/{example['id']}/states")


def time_start_up() -> None:
    """Medians of seven, in turn."""
    commands = {
        "`supercd --help`": (*SUPERCD, "--help"),
        "`spacy.blank`": (PYTHON, "-c", BLANK),
        "`spacy.blank` without us": (PYTHON, "-c", WITHOUT_US + BLANK),
    }
    runs = [[measure(*each)["seconds"] for each in commands.values()] for _ in range(7)]
    for name, own in zip(commands, zip(*runs, strict=True), strict=True):
        print_row(name, f"{median(own):.2f} s")


def time_commands(folder: Path) -> None:
    """In the order of a first round."""
    for workflow in ("ask", "learn"):
        print_row(
            f"`spacy project run {workflow}`",
            *describe(measure(*SPACY, "project", "run", workflow, cwd=folder)),
        )
        confirm_all()
    seeds = ("--paths.train", "assets/seeds.jsonl", "--paths.dev", "assets/seeds.jsonl")
    commands = {
        "supercd status": (*SUPERCD, "status"),
        "supercd report": (*SUPERCD, "report"),
        "supercd predict": (*SUPERCD, "predict", "assets/seeds.jsonl", "exports/seeds.csv"),
        "supercd package": (*SUPERCD, "package"),
        "spacy train": (*SPACY, "train", "configs/default.cfg", *seeds, "--output", "training/out"),
    }
    for name, command in commands.items():
        print_row(f"`{name}`", *describe(measure(*command, cwd=folder)))


def time_watch(folder: Path) -> None:
    """From the last confirmation until the next batch is whole in Doccano."""
    command, waits, confirmed = [*SUPERCD, "watch", "--batches", str(BATCHES + 1)], [], None
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as watch:
        for line in watch.stdout:
            if "Annotate and confirm" in line:
                waits += [time.perf_counter() - confirmed] if confirmed else []
                time.sleep(5 + len(waits) / BATCHES)  # at another point between its polls each time
                confirm_all()
                confirmed = time.perf_counter()
    print_row(f"`watch`, pool of {POOL:,}", ", ".join(f"{each:.1f}" for each in waits) + " s")


def main() -> None:
    """The pool's vectors are synthetic, made from those of 3,000 real sentences."""
    bench = Bench(__doc__)
    texts = real_texts(bench)[:3000]
    real, folder = (
        make_project(bench, "real-3000", texts),
        make_project(bench, "loop", numbered(texts, POOL)),
    )
    measure(*SUPERCD, "index", cwd=real)
    measure_call(index_synthetically, folder, real)
    print_row("Command", "Time", "Peak memory")
    if bench.wants("start"):
        time_start_up()
    os.environ["SUPERCD_HOME"] = str(bench.results.resolve() / "home")
    with doccano(Path(PYTHON).parent):
        for name, run in {"commands": time_commands, "watch": time_watch}.items():
            if bench.wants(name):
                for made in ("rounds", "training", "packages"):
                    shutil.rmtree(folder / made, ignore_errors=True)
                run(folder)


if __name__ == "__main__":
    main()

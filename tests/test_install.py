"""Install into clean environments outside the checkout, and use them as the manual says."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parent.parent
NO_NETWORK = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(9))
"""
WEIGHTS = 99_000_000  # in eight layers of roberta-base and the span model


def install(requirement, folder):
    """Returns a function that runs a shell script with the new environment's programs."""
    subprocess.run([sys.executable, "-m", "venv", folder / "an env"], check=True)
    environment = os.environ | {"PATH": f"{folder / 'an env/bin'}{os.pathsep}{os.environ['PATH']}"}
    environment.pop("PYTHONPATH", None)

    def shell(script, *arguments, cwd=folder, input="", **more):
        command = ["bash", "-ec", script, "bash", *arguments]
        done = subprocess.run(
            command, cwd=cwd, env=environment | more, input=input, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shell('pip install --constraint "$1" "$2"; pip check', ROOT / "constraints.txt", requirement)
    return shell


def assert_the_demo_learns(shell):
    *_, first, _, last = map(
        float, re.findall(r"^Model \d.*?(\d+\.\d)", shell("supercd demo"), re.M)
    )
    assert last > first > 55


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(["git", "clone", "--quiet", ROOT, folder / "source"], check=True)
    build = [sys.executable, "-m", "build", "--outdir", folder, folder / "source"]
    subprocess.run(build, check=True, capture_output=True)  # the sdist, and the wheel from that
    return install(*folder.glob("*.whl"), folder)


def test_the_demo_runs_from_a_git_url(tmp_path):
    assert_the_demo_learns(install(f"git+{ROOT.as_uri()}", tmp_path))


def test_the_demo_runs_from_the_wheel(from_wheel):
    assert_the_demo_learns(from_wheel)


def test_the_tutorial_ends_in_a_small_package_that_needs_no_network(from_wheel, tmp_path):
    (home := tmp_path / "my work").mkdir()
    page, project = (ROOT / "docs/tutorial.md").read_text("utf-8"), home / "my-ner"
    for prose, kind, code in re.findall(r"(.*?)```(\w+)\n(.*?)```", page, re.S):
        if kind == "text":
            (project / re.findall(r"`(assets/\S+\.txt)`", prose)[-1]).write_text(code, "utf-8")
        elif kind == "sh":
            from_wheel(code, cwd=project if project.exists() else home, input="\n" * 30)
        else:
            found = from_wheel('python -c "$1"', NO_NETWORK + code, HF_HOME=str(tmp_path / "empty"))
    assert "('crank', 'PART')" in found
    (wheel,) = project.glob("packages/*.whl")
    assert sum(each.file_size for each in zipfile.ZipFile(wheel).infolist()) < 2.15 * WEIGHTS


def test_with_no_network_and_no_encoder_the_error_says_what_to_do(from_wheel, tmp_path):
    said = from_wheel(
        "! supercd demo 2>&1", HF_HOME=str(tmp_path), HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1"
    )
    assert "connect once, or copy the Hugging Face cache" in said
    assert "Traceback" not in said

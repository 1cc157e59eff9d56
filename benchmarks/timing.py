"""Time and peak memory, each of a process of its own."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

PYTHON = sys.executable
SUPERCD = (PYTHON, "-m", "spacy_supercd")
SPACY = (PYTHON, "-m", "spacy")


def seconds(function: Callable, *arguments: Any) -> float:
    """How long a call takes."""
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def measure(*command: Any, cwd: Path | None = None) -> dict[str, Any]:
    """A command's `seconds`, its `output`, and the `gb` of its largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.PIPE, text=True)
    with process.stdout:
        output = process.stdout.read()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"{command} failed:\n{output}")
    return {"seconds": time.perf_counter() - start, "gb": usage.ru_maxrss / 1e6, "output": output}


def measure_call(function: Callable[..., dict], *arguments: Any) -> dict[str, Any]:
    """The same for a function of a benchmark, with what it returns. Its arguments are strings."""
    path = Path(function.__code__.co_filename)
    call = f"{path.stem}.{function.__name__}(*sys.argv[1:])"
    code = f"import json, sys, {path.stem}; print(json.dumps({call}))"
    result = measure(PYTHON, "-c", code, *arguments, cwd=path.parent)
    return result | json.loads(result.pop("output").splitlines()[-1])


def describe(result: dict[str, Any]) -> tuple[str, str]:
    """Its cells in a table."""
    return f"{result['seconds']:.1f} s", f"{result['gb']:.2f} GB"

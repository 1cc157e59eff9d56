"""A Doccano server on this machine, in a Python environment of its own."""

import json
import logging
import os
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import requests
import typer
from filelock import FileLock, Timeout
from uv import find_uv_bin

from ...errors import SupercdError, Unreachable
from ...util import write_atomically

PYTHON = "3.11"
# Doccano crashes with the later versions of these three, and does not pin them.
REQUIREMENTS = ("doccano==1.8.4", "marshmallow<4", "numpy<2", "setuptools<81")
USERNAME = "admin"
START_TIMEOUT = 300  # seconds

# `doccano webserver` can only listen on every interface, and `createuser` shows `ps` the password.
LAUNCH = """
import os, backend.cli, waitress
from config.wsgi import application
from django.contrib.auth.models import User
from django.core.management import call_command
call_command("migrate", verbosity=0)
call_command("create_roles")
rights = {"is_staff": True, "is_superuser": True}
admin, _ = User.objects.get_or_create(username=os.environ["ADMIN_NAME"], defaults=rights)
if not admin.check_password(os.environ["ADMIN_PASSWORD"]):
    admin.set_password(os.environ["ADMIN_PASSWORD"])
    admin.save()
waitress.serve(application, listen="127.0.0.1:" + os.environ["PORT"])
"""

logger = logging.getLogger("spacy_supercd")


class LocalServer:
    """Keeps the program in `env/` and the data in `data/`, both apart from this package."""

    def __init__(self) -> None:
        home = os.getenv("SUPERCD_HOME") or typer.get_app_dir("spacy-supercd")
        self.folder = Path(home).absolute() / "doccano"
        self.env = self.folder / "env"
        self.data = self.folder / "data"
        self.login_file = self.data / "login.json"
        self._lock = FileLock(self.folder / "running.lock", blocking=False)

    def credentials(self) -> tuple[str, str, str]:
        """The URL, user name and password of the running server."""
        # Once it has stopped, another program may hold its port, and must not get the password.
        if not self.login_file.exists() or not self._is_running():
            raise Unreachable(
                "Doccano is not running. Start `supercd doccano serve` in another terminal, "
                "or set doccano_url in project.yml, and run this again. "
                "With no Doccano at all, use `spacy project run annotate`."
            )
        login = self._login()
        return login["url"], login["username"], login["password"]

    @contextmanager
    def running(self, port: int) -> Iterator[subprocess.Popen]:
        """Install Doccano if need be, and serve on loopback until the block ends."""
        self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._is_running():
            raise SupercdError(f"Doccano is running already, with its data in {self.data}.")
        with self._lock:
            _check_free(port)
            python = self._install()
            environment = self._environment(port)
            log = self.data / "server.log"
            with open(log, "wb") as output:
                process = subprocess.Popen(
                    [python, "-I", "-c", LAUNCH], env=environment, stdout=output, stderr=output
                )
            try:
                _wait_until_ready(process, port, log)
                yield process
            finally:
                process.terminate()
                process.wait()

    def _login(self) -> dict[str, str]:
        try:
            return json.loads(self.login_file.read_bytes())
        except ValueError:
            raise SupercdError(
                f"{self.login_file}: damaged. Delete it for a new password."
            ) from None

    def _is_running(self) -> bool:
        try:
            with FileLock(self._lock.lock_file, blocking=False):
                return False
        except Timeout:
            return True

    def _install(self) -> Path:
        python = self.env / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        marker, wanted = self.env / "installed.txt", " ".join(REQUIREMENTS)
        if python.exists() and marker.exists() and marker.read_text(encoding="utf-8") == wanted:
            return python
        logger.info("Installing Doccano (500 MB) in %s", self.env)
        for arguments in (
            ["venv", "--no-project", "--allow-existing", "--python", PYTHON, str(self.env)],
            ["pip", "install", "--python", str(python), *REQUIREMENTS],
        ):
            if subprocess.run([find_uv_bin(), "--quiet", *arguments], cwd=self.folder).returncode:
                raise SupercdError("Could not install Doccano. The lines above say why.")
        write_atomically(marker, wanted)
        return python

    def _environment(self, port: int) -> dict[str, str]:
        """Generate the secrets on first use, and note where the server listens."""
        login = {"password": secrets.token_urlsafe(12), "secret_key": secrets.token_urlsafe(40)}
        if self.login_file.exists():
            login = self._login()
        login |= {"url": f"http://127.0.0.1:{port}", "username": USERNAME}
        write_atomically(self.login_file, json.dumps(login, indent=1), mode=0o600)
        # Doccano obeys common variables: an inherited DATABASE_URL would have it migrate another
        # program's database.
        inherited = ("PATH", "LD_LIBRARY_PATH", "HOME", "LANG", "TMPDIR", "SYSTEMROOT", "TEMP")
        return {name: os.environ[name] for name in inherited if name in os.environ} | {
            "DOCCANO_HOME": str(self.data),
            "DEBUG": "False",
            "SECRET_KEY": login["secret_key"],  # Doccano's default is public
            "ADMIN_NAME": USERNAME,
            "ADMIN_PASSWORD": login["password"],
            "PORT": str(port),
        }


def _check_free(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise SupercdError(
            f"Cannot listen on port {port} ({error.strerror}). Try --port."
        ) from None


def _wait_until_ready(process: subprocess.Popen, port: int, log: Path) -> None:
    logger.info("Starting Doccano")
    deadline = time.monotonic() + START_TIMEOUT
    with requests.Session() as session:
        session.trust_env = False
        while process.poll() is None and time.monotonic() < deadline:
            try:
                if session.get(f"http://127.0.0.1:{port}/v1/me", timeout=30).status_code == 403:
                    return
            except requests.RequestException:
                pass  # it is not listening yet
            time.sleep(0.25)
    raise SupercdError(f"Doccano did not start. {log} says why.")

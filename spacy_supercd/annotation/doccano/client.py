"""A session with a Doccano server, whose every failure is a plain message."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import requests
from doccano_client.beta import DoccanoClient
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from ...errors import SupercdError, Unreachable
from ...util import printable
from .server import LocalServer

TIMEOUT = 60  # seconds
PAGE = 1000


class _Adapter(HTTPAdapter):
    """Adds a time-out, which doccano-client has no way to set."""

    def send(self, request: requests.PreparedRequest, **kwargs: Any) -> requests.Response:  # type: ignore[override]
        return super().send(request, **{**kwargs, "timeout": TIMEOUT})


class Client:
    """Logs in with doccano-client, then calls the API itself, as its controllers lose fields."""

    def __init__(self, url: str, username: str, password: str) -> None:
        self.url = url.rstrip("/")
        self._client, self._login = DoccanoClient(self.url), (username, password)
        self._session = self._client.client_session
        # No write to Doccano is idempotent, so only reads are tried again.
        retry = Retry(
            3,
            backoff_factor=0.3,
            allowed_methods=["GET"],
            status_forcelist=[429, 500, 502, 503, 504],
            raise_on_status=False,
        )
        self._session.mount(self.url, _Adapter(max_retries=retry))
        if urlsplit(self.url).hostname in ("127.0.0.1", "localhost"):
            self._session.trust_env = False  # a proxy would get the password, and not find us
        self._log_in()

    @classmethod
    def connect(cls, url: str) -> "Client":
        """Log in at `url` as the environment says, or with no URL to `supercd doccano serve`."""
        if not url:
            return cls(*LocalServer().credentials())
        username, password = os.getenv("DOCCANO_USERNAME"), os.getenv("DOCCANO_PASSWORD")
        if not username or not password:
            raise SupercdError(f"Set DOCCANO_USERNAME and DOCCANO_PASSWORD to log in to {url}.")
        return cls(url, username, password)

    def get(self, path: str, **query: int) -> Any:
        """Read something under `/v1`."""
        return self._request("GET", path, params=query)

    def post(self, path: str, **fields: Any) -> Any:
        """Create something under `/v1`."""
        return self._request("POST", path, json=fields)

    def patch(self, path: str, **fields: Any) -> Any:
        """Change something under `/v1`."""
        return self._request("PATCH", path, json=fields)

    def pages(self, path: str) -> list[Any]:
        """Read a whole list. The server's own `next` links may name a host behind a proxy."""
        items: list[Any] = []
        while True:
            page = self.get(path, limit=PAGE, offset=len(items))
            items += page["results"]
            if not page["next"]:
                return items

    def _log_in(self) -> None:
        self._session.cookies.clear()
        replies: list[requests.Response] = []  # doccano-client's error for an HTML page hides it
        self._session.hooks["response"] = [lambda reply, **_: replies.append(reply)]
        with self._plain_errors(f"logging in as {self._login[0]}"):
            try:
                self._client.login(*self._login)
            except requests.JSONDecodeError:
                if replies[-1].status_code >= 500:  # any other page is from a wrong address
                    replies[-1].raise_for_status()
                raise
            finally:
                self._session.hooks["response"] = []

    def _request(self, method: str, path: str, **arguments: Any) -> Any:
        # A redirect would turn a POST into a GET, which looks like success.
        send = partial(
            self._session.request, method, f"{self.url}/v1/{path}", allow_redirects=False
        )
        with self._plain_errors(f"{method} /v1/{path}"):
            response = send(**arguments)
            if response.status_code in (401, 403):  # nothing was done, and the login may be old
                self._log_in()
                response = send(**arguments)
            response.raise_for_status()
            return response.json()

    @contextmanager
    def _plain_errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except requests.JSONDecodeError:
            raise SupercdError(
                f"{self.url} did not answer as Doccano's API does ({action}). The URL should be "
                "that of Doccano's front page, with no sign-on page in front of it."
            ) from None
        except requests.HTTPError as error:
            reply: Any = error.response
            detail = reply.text[:300] if "json" in reply.headers.get("Content-Type", "") else ""
            status = printable(f"{reply.status_code} {reply.reason} {detail}")
            if reply.status_code >= 500:
                raise Unreachable(
                    f"Doccano at {self.url}, or a proxy in front of it, failed at {action}: "
                    f"{status}. It is safe to run this again."
                ) from None
            raise SupercdError(f"Doccano at {self.url} refused {action}: {status}") from None
        except requests.exceptions.SSLError:
            raise SupercdError(
                f"No secure connection to {self.url}. If it has a private certificate, "
                "name that file in REQUESTS_CA_BUNDLE."
            ) from None
        except requests.RequestException as error:
            raise Unreachable(
                f"No answer from Doccano at {self.url} ({action}: {type(error).__name__}). Start "
                "it if need be (the local one with `supercd doccano serve`), and run this again."
            ) from None

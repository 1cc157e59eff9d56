"""A flaky network, an expired login, and a server that was wiped or restored."""

import http.client
import sqlite3
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from spacy_supercd.annotation.doccano import client as client_module
from spacy_supercd.annotation.doccano.client import Client
from spacy_supercd.annotation.doccano.remote import Remote
from spacy_supercd.corpus.doccano import SKIP
from spacy_supercd.errors import Unreachable

CONFIRMED = [[("Paris", "CITY")], [("Oslo", "CITY"), ("Rome", "CITY")], []]


class Forward(BaseHTTPRequestHandler):
    """Passes requests on from under /doccano, and does the proxy's next fault to each."""

    def forward(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = proxy.faults.pop(0) if proxy.faults else None
        if fault == "html":
            return self.send_error(502)
        if fault == "late":  # the client gives up first, and the request arrives much later
            self.connection.shutdown(2)
            proxy.release.wait()
        with closing(http.client.HTTPConnection(proxy.target)) as server, suppress(OSError):
            server.request(self.command, self.path.removeprefix("/doccano"), body, self.headers)
            content = (reply := server.getresponse()).read()
            if fault == "slow":
                proxy.release.wait()
            if not fault:
                self.send_response_only(reply.status)
                for header in reply.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content)

    do_GET = do_POST = do_PATCH = forward

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(doccano_server):
    url, *login = doccano_server.credentials()
    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as proxy:
        proxy.daemon_threads = False  # so that closing it waits for late requests
        proxy.target, proxy.faults, proxy.release = (
            url.removeprefix("http://"),
            [],
            threading.Event(),
        )
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        proxy.client = Client(f"http://127.0.0.1:{proxy.server_port}/doccano/", *login)
        yield proxy
        proxy.release.set()
        proxy.shutdown()


@pytest.fixture
def spoil(proxy, monkeypatch):
    """Do a fault to the client's nth write."""

    def spoil(fault, nth):
        request, writes = proxy.client._request, []

        def counted(method, *arguments, **options):
            writes.extend([method] if method != "GET" else [])
            with monkeypatch.context() as patch:
                if method != "GET" and len(writes) == nth:
                    proxy.faults.append(fault)
                    patch.setattr(client_module, "TIMEOUT", 0.5)
                return request(method, *arguments, **options)

        monkeypatch.setattr(proxy.client, "_request", counted)

    return spoil


@pytest.mark.parametrize(
    ("fault", "nth"), [*(("dropped", nth) for nth in range(1, 11)), ("slow", 5), ("html", 6)]
)
def test_a_push_that_fails_at_any_write_resumes(fault, nth, admin, proxy, spoil, push, colleague):
    projects = len(admin.pages("projects"))
    spoil(fault, nth)
    with pytest.raises(Unreachable, match="again"):
        push(client=proxy.client)
    push(client=proxy.client)
    colleague.join_newest_project()
    assert len(admin.pages("projects")) == projects + 1
    assert list(colleague.labels()) == ["CITY", "DISH", SKIP]
    assert [len(colleague.spans(example)) for example in colleague.examples()] == [1, 2, 0]


@pytest.mark.parametrize(("nth", "texts"), [(5, 4), (6, 3)])
def test_a_write_that_arrives_after_its_retry_is_pulled_once(
    nth, texts, proxy, spoil, push, pull, colleague, answers
):
    spoil("late", nth)
    with pytest.raises(Unreachable):
        push(client=proxy.client)
    push(client=proxy.client)
    proxy.release.set()
    proxy.shutdown()
    proxy.server_close()
    colleague.join_newest_project()
    examples = colleague.examples()
    assert len(examples) == texts
    for example in examples[:3]:
        colleague.toggle(example)
    pull()
    assert answers() == CONFIRMED


def test_a_pull_outlasts_lost_replies_and_an_expired_login(
    examples, proxy, spoil, pull, colleague, answers, rounds
):
    for example in examples:
        colleague.toggle(example)
    proxy.client._session.post(f"{proxy.client.url}/v1/auth/logout/").raise_for_status()
    proxy.faults += ["dropped", None, None, "html"]
    spoil("dropped", 1)
    with pytest.raises(Unreachable):
        pull(proxy.client)
    pull(proxy.client)
    assert answers() == CONFIRMED
    assert [len(task.answers) for task in rounds()[0].tasks] == [1, 1, 1]


def test_pages_are_read_through_the_proxy_and_not_by_the_servers_links(push, proxy, monkeypatch):
    remote = push(client=proxy.client)
    monkeypatch.setattr(client_module, "PAGE", 2)
    assert len({example["id"] for example in remote.examples()}) == 3


def test_a_wiped_server_is_refilled(
    examples, admin, colleague, push, pull, answers, rounds, tmp_path
):
    colleague.mark(examples[0], (20, 25, "DISH"))
    colleague.toggle(examples[0])
    pull()
    before = rounds()[0].tasks[0]
    colleague.as_admin("DELETE", "")
    assert Remote.find(admin, tmp_path) is None
    assert len(push().examples()) == 2
    push(refill=True)
    push(refill=True)
    colleague.join_newest_project()
    *_, refilled = found = colleague.examples()
    assert [each["is_confirmed"] for each in found] == [False, False, True]
    assert [(s["start_offset"], s["end_offset"]) for s in colleague.spans(refilled)] == [(20, 25)]
    pull()
    assert rounds()[0].tasks[0] == before
    colleague.as_admin("DELETE", f"/examples/{refilled['id']}")
    colleague.mark(push(refill=True).examples()[-1])
    pull()
    assert answers()[0] == []


def test_a_restored_server_takes_back_no_annotation(
    examples, doccano_server, colleague, pull, answers, caplog
):
    colleague.toggle(examples[0])
    pull()
    live, backup = sqlite3.connect(doccano_server.data / "db.sqlite3"), sqlite3.connect(":memory:")
    live.backup(backup)
    colleague.mark(examples[0], (20, 25, "DISH"))
    colleague.toggle(examples[1])
    pull()
    backup.backup(live)
    live.close()
    colleague.toggle(examples[2])
    for _ in range(2):
        pull()
        assert answers() == [[("Ramen", "DISH")], *CONFIRMED[1:]]
    assert caplog.text.count("restored from an older backup") == 1
    colleague.mark(examples[0])
    pull()
    assert answers()[0] == []

"""Run the loop by itself, so that annotators never leave the browser."""

import time
from collections.abc import Iterator

from ..annotation.doccano.client import Client
from ..annotation.doccano.remote import Remote, by_key
from ..errors import Busy, SupercdError, Unreachable
from ..models.encoder import reuse_features
from . import annotating, asking, learning, reporting
from .folder import Project

POLL = 0.5  # seconds
GLANCES = 10  # polls in a row that may only count the texts
RETRY = 10.0  # seconds, after an error or a confirmed text that cannot be pulled


def watch(project: Project, batches: int | None = None) -> Iterator[str]:
    """Whenever all the open texts are confirmed, pull, train and push. Yield what each step says.

    It ends when the pool is used up, or once it has learnt from that many `batches`.
    """
    client = Client.connect(project.settings.doccano_url)
    yield asking.index(project)
    learnt, is_due, has_begun, trouble = 0, True, False, None
    polls = _Polls(project, client)
    with reuse_features():
        while True:
            try:
                if is_due := is_due or polls.is_due():
                    with project.locked():
                        before = _open_texts(project)
                        yield from _learn(project, client)
                        learnt += bool(before) and not _open_texts(project)
                        if learnt != batches:
                            yield from _ask(project, client)
                        yield reporting.evaluate(project)  # last, as annotators wait for the rest
                    if learnt == batches or not _open_texts(project):
                        return
                    if before == _open_texts(project) and _is_due(project, client):
                        time.sleep(RETRY)
                is_due, has_begun, trouble = False, True, None
            except SupercdError as error:
                # Once it is under way, annotators are waiting, and the cause may be mended.
                if not has_begun and not isinstance(error, Unreachable | Busy):
                    raise
                if str(error) != trouble:
                    yield f"{error} Still watching."
                trouble = str(error)
                time.sleep(RETRY)
            time.sleep(POLL)


class _Polls:
    """Listing the texts is slow, so it waits until the count of unconfirmed ones moves."""

    def __init__(self, project: Project, client: Client) -> None:
        self.project, self.client = project, client
        self.last: int | None = None
        self.skipped = 0

    def is_due(self) -> bool:
        remote = Remote.find(self.client, self.project.rounds_path)
        unconfirmed = remote.count_unconfirmed() if remote else None
        if unconfirmed and unconfirmed == self.last and self.skipped < GLANCES:
            self.skipped += 1
            return False
        self.last, self.skipped = unconfirmed, 0
        return _is_due(self.project, self.client)


def _learn(project: Project, client: Client) -> Iterator[str]:
    if Remote.find(client, project.rounds_path):
        yield annotating.pull(project, client)
    yield learning.train(project)


def _ask(project: Project, client: Client) -> Iterator[str]:
    if not _open_texts(project):
        yield asking.retrieve(project).splitlines()[0].replace("texts:", "texts.")
    if _open_texts(project):
        yield annotating.push(project, client=client)


def _open_texts(project: Project) -> list[str]:
    return [each.key(task) for each in project.rounds() for task in each.pending]


def _is_due(project: Project, client: Client) -> bool:
    """Whether no open text is left to confirm, or the server lacks one."""
    remote = Remote.find(client, project.rounds_path)
    examples, keys = by_key(remote.examples()) if remote else {}, _open_texts(project)
    return not {*keys} <= {*examples} or all(examples[key]["is_confirmed"] for key in keys)

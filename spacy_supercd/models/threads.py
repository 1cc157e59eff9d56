"""What PyTorch and the encoders share within a process: threads, a lock and random numbers."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial
from multiprocessing import parent_process
from threading import RLock

import torch
from thinc.api import get_torch_default_device

exclusive = RLock()  # for changes to an encoder or its tokenizer, which threads share

if hasattr(os, "register_at_fork"):
    # A forked worker, as of `nlp.pipe(n_process=2)`, would wait for ever on its parent's threads.
    os.register_at_fork(after_in_child=partial(torch.set_num_threads, 1))
    os.register_at_fork(
        before=exclusive.acquire,
        after_in_parent=exclusive.release,
        after_in_child=exclusive.release,
    )

_set_aside: ContextVar[int] = ContextVar("threads", default=0)


def share_cores() -> None:
    """Spawned workers crawl if each takes all the cores, so give one a single thread by default."""
    if parent_process() and "OMP_NUM_THREADS" not in os.environ and torch.get_num_threads() > 1:
        torch.set_num_threads(1)


def cores() -> int:
    """How many threads may work: as many as PyTorch is allowed."""
    return _set_aside.get() or torch.get_num_threads()


@contextmanager
def one_thread(wanted: bool = True) -> Iterator[None]:
    """After each operation, PyTorch's threads spin for milliseconds, which slows ONNX Runtime's."""
    if not wanted or (threads := torch.get_num_threads()) == 1:
        yield
        return
    token = _set_aside.set(threads)
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        _set_aside.reset(token)


def own_randomness() -> AbstractContextManager:
    """Numbers that are drawn within leave PyTorch's state as it was. No idle GPU is woken."""
    device = get_torch_default_device()
    return torch.random.fork_rng([device] if device.type == "cuda" else [])

"""Run one function over shards of work, here or on a Ray cluster, with the results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeVar

from .errors import SupercdError

CHARACTERS = 128_000  # a shard takes some 15 s on two cores
TEXTS = 2000
WORKER_CPUS = 2  # each worker holds the whole model

S = TypeVar("S")
R = TypeVar("R")


def cut_shards(items: Iterable[S], length: Callable[[S], int]) -> Iterator[list[S]]:
    """Group texts in order, so that no shard depends on how many workers there are."""
    shard, size = [], 0
    for item in items:
        shard.append(item)
        if (size := size + length(item)) >= CHARACTERS or len(shard) == TEXTS:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard


def run_shards(work: Callable[[S], R], shards: Iterable[S], ray: str | None) -> Iterator[R]:
    """`ray` is the address of a running cluster, or "auto". Only a few shards are read ahead."""
    return _run_on_ray(work, shards, ray) if ray else map(work, shards)


def _run_on_ray(work: Callable[[S], R], shards: Iterable[S], address: str) -> Iterator[R]:
    ray = _connect(address)
    largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
    # Ray runs a shard again if its worker dies.
    task = ray.remote(_run).options(num_cpus=min(WORKER_CPUS, largest or WORKER_CPUS))
    shared, running = [ray.put(work)], deque[Any]()  # in a list, or each task would load it
    for shard in shards:
        running.append(task.remote(shared, shard))
        while len(running) > ray.cluster_resources().get("CPU", 1):
            yield ray.get(running.popleft())
    yield from map(ray.get, running)


def _connect(address: str) -> Any:
    from thinc.api import get_current_ops

    if address == "local":  # Ray would start a cluster that listens to the whole network
        raise SupercdError("Name a running Ray cluster. Without one, all cores are used already.")
    if get_current_ops().device_type != "cpu":
        raise SupercdError("Ray's workers use CPUs. Choose either Ray or a GPU.")
    try:
        import ray
    except ImportError:
        raise SupercdError('Ray is an extra. Install it with: pip install ".[ray]"') from None
    try:
        if not ray.is_initialized():
            ray.init(address, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise SupercdError(f"Cannot reach a Ray cluster at {address}: {error}") from None
    return ray


def _run(shared: list[Any], shard: Any) -> Any:
    return _load(*shared)(shard)


@lru_cache(maxsize=1)
def _load(reference: Any) -> Callable:
    import ray

    return ray.get(reference)

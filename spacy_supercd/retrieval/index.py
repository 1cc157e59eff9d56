"""Search mentions' keys by inner product, with FAISS. This file must not import PyTorch."""

import sys
from collections.abc import Callable
from typing import Any

import numpy
from numpy.typing import NDArray

# Four bits for two numbers find the candidates, and a byte for each number ranks them.
COMPRESSED = "PQ48x4fs,Refine(SQ8)"
CANDIDATES = 8  # for each hit
FEW = 5000  # keys, too few to learn a compression from
# There, FAISS and PyTorch each bring an OpenMP runtime, and a process with both crashes.
APART = sys.platform == "darwin"


def search_exactly(keys: NDArray, queries: NDArray, depth: int) -> NDArray:
    """The rows nearest to each query, best first. Shape [queries, at most depth]."""
    if not len(keys) or not len(queries):
        return numpy.zeros((len(queries), 0), dtype=int)
    return _call(_search_exactly, keys, queries, min(depth, len(keys)))


def compress(keys: NDArray) -> bytes:
    """An index of keys, shape [mentions, width], in a third of their size."""
    return _call(_compress, keys)


def search_compressed(index: bytes, queries: NDArray, depth: int) -> tuple[NDArray, NDArray]:
    """The scores and the rows of each query's hits. Each has shape [queries, at most depth]."""
    return _call(_search_compressed, index, queries, depth)


def _call(function: Callable, *arguments: Any) -> Any:
    if not APART:
        return function(*arguments)
    from loky import get_reusable_executor  # unlike `multiprocessing`, it reruns no user's script

    return get_reusable_executor(max_workers=1).submit(function, *arguments).result()


def _search_exactly(keys: NDArray, queries: NDArray, depth: int) -> NDArray:
    import faiss

    return faiss.knn(queries, keys, depth, faiss.METRIC_INNER_PRODUCT)[1]


def _compress(keys: NDArray) -> bytes:
    import faiss

    kind = COMPRESSED if len(keys) > FEW else "Flat"
    index: Any = faiss.index_factory(keys.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    index.train(keys)
    index.add(keys)
    if kind == COMPRESSED:
        index.k_factor = CANDIDATES
    return faiss.serialize_index(index).tobytes()


def _search_compressed(stored: bytes, queries: NDArray, depth: int) -> tuple[NDArray, NDArray]:
    import faiss

    view = numpy.frombuffer(stored, "uint8")
    reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(view), len(view))  # type: ignore[attr-defined]
    index = faiss.read_index(reader)
    return index.search(queries, min(depth, index.ntotal))

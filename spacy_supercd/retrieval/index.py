"""Search mentions by inner product."""

import numpy
from numpy.typing import NDArray


class MentionIndex:
    """An exact FAISS index over mentions' keys, shape [mentions, width]."""

    def __init__(self, keys: NDArray) -> None:
        import faiss  # only here: on macOS, importing it beside torch can crash

        self._index = faiss.IndexFlatIP(keys.shape[1])
        self._index.add(keys)

    def search(self, queries: NDArray, depth: int) -> NDArray:
        """The rows nearest to each query, best first. Shape [queries, at most depth]."""
        if not self._index.ntotal:
            return numpy.zeros((len(queries), 0), dtype=int)
        return self._index.search(queries, min(depth, self._index.ntotal))[1]

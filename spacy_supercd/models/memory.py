"""Give freed memory back to the system."""

import ctypes
import platform
import time

INTERVAL = 3.0  # seconds; pages that are given back take time to get again

_libc = ctypes.CDLL("libc.so.6") if platform.libc_ver()[0] == "glibc" else None
_last = time.monotonic()


def release_memory() -> None:
    """With glibc, aligned arrays leave holes, which add up to gigabytes over a long stream."""
    global _last
    if _libc and time.monotonic() - _last > INTERVAL:
        _libc.malloc_trim(0)
        _last = time.monotonic()

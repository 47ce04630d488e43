"""Keeps glibc from holding on to memory that a long-running process has freed. Elsewhere it does nothing."""

import ctypes
import platform

_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
#: From malloc.h.
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def keep_little() -> None:
    """Call it before any thread starts."""
    if _LIBC:
        # Each thread would otherwise get a heap of its own, though Python runs one at a time.
        _LIBC.mallopt(_M_ARENA_MAX, 2)
        # Left alone, this rises to the size of the largest block ever freed, and such blocks are then kept.
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 2**20)


def give_back() -> None:
    if _LIBC:
        _LIBC.malloc_trim(0)

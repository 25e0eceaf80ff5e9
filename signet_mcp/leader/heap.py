"""Handing freed memory back to the system. Platform-specific."""

import ctypes


def trim_heap() -> None:
    """glibc keeps what loading a model or a large import has freed. Other allocators do not."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)

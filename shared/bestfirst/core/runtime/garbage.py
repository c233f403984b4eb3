"""Tunes Python's garbage collector."""

import gc


def collect_rarely() -> None:
    """Imports and searches allocate fast and keep most of it, so the default of 700 stalls them."""
    gc.set_threshold(50_000)

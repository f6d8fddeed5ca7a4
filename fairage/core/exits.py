"""A quick end for a process that has imported PyTorch."""

import atexit
import gc


def skip_last_collection() -> None:
    """At exit, Python would search a million objects for garbage, which takes a second."""
    atexit.register(gc.freeze)

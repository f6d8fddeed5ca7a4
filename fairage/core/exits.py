"""A quick end for a process that has imported PyTorch."""

import atexit
import gc
import sys


def skip_last_collection() -> None:
    """At exit, Python would search a million objects for garbage, which takes most of a second."""

    @atexit.register
    def freeze() -> None:
        if "triton" not in sys.modules:  # training imports it, and it would print pages of leaks
            gc.freeze()

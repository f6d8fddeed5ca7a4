"""Run a module, such as a server, that ends when its starter does, even by `kill -9`."""

import os
import runpy
import sys

from fairage.core.orphans import die_with

if __name__ == "__main__":
    die_with(os.getppid())
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)

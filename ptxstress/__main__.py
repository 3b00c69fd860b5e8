import os
import sys
from contextlib import suppress

# `python -m` puts the current folder first, and that may be a stranger's bundle.
with suppress(OSError):
    if sys.path[0] == os.getcwd() != os.path.dirname(os.path.dirname(__file__)):  # noqa: PTH109, PTH120
        del sys.path[0]

from ptxstress.cli import main

main(prog_name="ptxstress")

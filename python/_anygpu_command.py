"""Starts the anygpu command that a wheel holds.

This module lies outside the package, because importing that would load NumPy and delay every command.
"""

import os
import signal
import sys


def main() -> None:
    # Python ignores these signals, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "anygpu", "bin", "anygpu")
    os.execv(program, [program, *sys.argv[1:]])

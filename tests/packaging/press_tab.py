"""Types lines into a real shell, presses Tab after each, and prints what each has become.

Usage: press_tab.py SET_UP SHELL_COMMAND...     with the lines on standard input
"""

import os
import pathlib
import pty
import select
import sys
import time

PATIENCE_SECONDS = 60
START_OF_LINE = "\x01"
RESULTS = pathlib.Path("completed")


def enter(terminal, keys):
    """The keys make the shell add a line to RESULTS."""
    before = RESULTS.read_text()
    heard = b""
    os.write(terminal, keys.encode() + b"\r")
    deadline = time.monotonic() + PATIENCE_SECONDS
    while RESULTS.read_text() == before:
        if time.monotonic() > deadline:
            sys.exit(f"no answer to {keys!r}: {heard!r}")
        if select.select([terminal], [], [], 0.01)[0]:
            heard += os.read(terminal, 65536)


def main():
    RESULTS.write_text("")
    child, terminal = pty.fork()
    if child == 0:
        os.execvpe(sys.argv[2], sys.argv[2:], {**os.environ, "TERM": "vt100"})
    enter(terminal, f"{sys.argv[1]}; echo >>{RESULTS}")
    for line in sys.stdin.read().splitlines():
        enter(terminal, f"{line}\t{START_OF_LINE}echo >>{RESULTS} ")
    os.close(terminal)
    os.waitpid(child, 0)
    print(RESULTS.read_text()[1:], end="")


main()

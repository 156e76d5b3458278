# SPDX-License-Identifier: MIT
"""Assertions for programs that run under Rewind. Anywhere else they do nothing.

    rewind.always(total == 100, "the books balance")
"""

import os
import sys

_DEVICE = "/dev/rewind"
_MARK_SIZE = 2048
_PRESENT = os.path.exists(_DEVICE)


def always(condition: object, name: str) -> None:
    """A run in which the condition is ever false has failed. The program goes on."""
    if not condition:
        _send("always", False, name)


def sometimes(condition: object, name: str) -> None:
    """`rewind check` says so if the condition was true in none of its runs."""
    _send("sometimes", bool(condition), name)


def unreachable(name: str) -> None:
    """A run that gets here has failed. The program goes on."""
    _send("unreachable", False, name)


def test_begin(name: str) -> None:
    """Starts a test case, to which assertions then belong."""
    _send("begin", True, name)


def test_end(name: str, passed: object = True) -> None:
    """Ends the test case that has this name."""
    _send("end", bool(passed), name)


def point(name: str) -> None:
    """A step with a name, at which the search can hold this thread."""
    _send("point", True, name)


# pytest would otherwise collect these from a module that imports them by name.
setattr(test_begin, "__test__", False)
setattr(test_end, "__test__", False)


def _send(kind: str, ok: bool, name: str) -> None:
    if not _PRESENT:
        return
    caller = sys._getframe(2)
    mark = f"rewind/1\t{kind}\t{ok:d}\t{caller.f_code.co_filename}:{caller.f_lineno}\t{name}"
    # The device is opened each time, because a program may close descriptors that it does not know.
    try:
        device = os.open(_DEVICE, os.O_WRONLY)
    except OSError:
        return
    try:
        os.write(device, mark.encode(errors="backslashreplace")[:_MARK_SIZE])
    finally:
        os.close(device)

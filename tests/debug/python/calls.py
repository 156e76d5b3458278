"""Makes calls of several kinds between two pauses. Each function is called from only one line."""

import os


def plain(n):
    return n


def numbers():
    yield plain(1)


class Box:
    def __init__(self):
        self.n = sum(numbers())


def key(n):
    return n


def fail():
    raise KeyError


def between(text):
    os.write(1, text)
    Box()
    min([1], key=key)
    try:
        fail()
    except KeyError:
        pass
    os.write(1, text)


for text in [b""] * 20 + [b"pause\n"]:
    between(text)

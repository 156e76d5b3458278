"""Goes back and forth between Python and an extension."""

import os

import callback


def inner():
    depth = "inner"
    os.write(1, b"pause\n")


def middle():
    callback.call(inner)


def through():
    middle()


def outer():
    callback.call(through)


outer()

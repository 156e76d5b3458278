"""Fails in the way that the first argument names, or as a test."""

import sys
import unittest


def look_up(table, key):
    for _ in (n for n in range(2)):
        return table[key]  # raises


def uncaught():
    try:
        look_up({}, "caught")
    except KeyError:
        pass
    try:
        look_up({}, "uncaught")
    finally:
        try:
            int("cleaning up")
        except ValueError:
            pass


def test_total():
    total = 2
    assert total == 3  # asserts


class Totals(unittest.TestCase):
    def test_equal(self):
        total = 4
        self.assertEqual(total, 3)  # compares


if __name__ == "__main__":
    globals()[sys.argv[1]]()

"""Each test passes in any order, but the module's tear-down needs the usual one."""
import unittest

SEEN = []


def tearDownModule():
    assert SEEN != ["second", "first"]


class Steps(unittest.TestCase):
    def test_first(self):
        SEEN.append("first")

    def test_second(self):
        SEEN.append("second")

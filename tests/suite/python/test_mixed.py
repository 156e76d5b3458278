"""One test of each verdict and of several causes, for pytest and for unittest."""
import os
import threading
import time
import unittest

REGISTRY = {}


class Mixed(unittest.TestCase):
    def test_a_registers(self):
        REGISTRY["plugin"] = 1

    def test_b_is_brittle(self):
        self.assertIn("plugin", REGISTRY)

    def test_c_always_fails(self):
        self.assertEqual(1, 2)

    @unittest.skip("not here")
    def test_d_is_skipped(self):
        self.fail()

    def test_e_relies_on_hash_order(self):
        self.assertEqual(list({"left", "right"}), ["left", "right"])

    def test_f_sleeps_instead_of_joining(self):
        done = []
        thread = threading.Thread(target=lambda: done.append(os.getpid()))
        thread.start()
        time.sleep(0.01)
        self.assertTrue(done)
        thread.join()

    def test_g_sees_no_agent(self):
        self.assertNotIn("rewind-agents", str(os.environ))

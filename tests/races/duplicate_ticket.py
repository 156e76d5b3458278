"""Threads number their tickets by the length of a list, and append afterwards.

The interpreter can change threads in between. With the argument "fixed" a lock covers both.
"""

import contextlib
import sys
import threading

lock = threading.Lock() if "fixed" in sys.argv else contextlib.nullcontext()
tickets = []


def label(number):
    return f"T-{number:04}"


def sell():
    for _ in range(20):
        with lock:
            tickets.append(label(len(tickets)))  # window


threads = [threading.Thread(target=sell) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
assert len(set(tickets)) == len(tickets), "a ticket was sold twice"

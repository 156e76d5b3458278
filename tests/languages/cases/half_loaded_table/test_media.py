"""A table is loaded on first use, and a second thread finds it before it is full."""

import os
import threading
from contextlib import nullcontext

FIXED = os.environ.get("FIXED") == "1"

KNOWN = """\
text/html html htm
text/css css
image/png png
image/jpeg jpg jpeg
"""


class MediaTypes:
    def __init__(self):
        self.table = None
        self.lock = threading.Lock() if FIXED else nullcontext()

    def load(self):
        self.table = {}  # window
        for row in KNOWN.splitlines():  # window
            kind, *suffixes = row.split()  # window
            self.table.update(dict.fromkeys(suffixes, kind))  # window

    def guess(self, name):
        suffix = name.rpartition(".")[2]
        with self.lock:
            if self.table is None:  # window (other side)
                self.load()
        return self.table.get(suffix, "application/octet-stream")  # window (other side)


def test_uploads_get_their_types():
    types = MediaTypes()
    stored = {}

    def upload(name):
        stored[name] = types.guess(name)

    threads = [threading.Thread(target=upload, args=(name,)) for name in ("a.png", "b.jpg")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert stored == {"a.png": "image/png", "b.jpg": "image/jpeg"}

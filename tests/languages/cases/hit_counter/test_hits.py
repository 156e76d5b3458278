"""Two request threads count hits in one dict, and one count overwrites the other."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

FIXED = os.environ.get("FIXED") == "1"


class Hits:
    def __init__(self):
        self.by_page = {}
        self.lock = threading.Lock() if FIXED else nullcontext()

    def record(self, url):
        page = url.partition("?")[0]
        with self.lock:
            self.by_page[page] = self.by_page.get(page, 0) + 1  # window


def test_every_hit_is_counted():
    hits = Hits()
    urls = ["/cart?item=1", "/cart?item=2", "/home", "/home?from=mail", "/cart", "/help"]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(hits.record, urls))
    assert hits.by_page == {"/cart": 3, "/home": 2, "/help": 1}

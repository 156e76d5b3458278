"""An executor's thread sets an asyncio.Event, which is not thread-safe, and the waiter hangs."""

import asyncio
import os
import time

FIXED = os.environ.get("FIXED") == "1"


class Catalog:
    def __init__(self):
        self.loop = asyncio.get_running_loop()
        self.loaded = asyncio.Event()
        self.prices = {}
        self.loading = self.loop.run_in_executor(None, self.load)

    def load(self):
        time.sleep(0.002)  # the query itself
        self.prices = {"tea": 3, "coffee": 4}
        if FIXED:
            self.loop.call_soon_threadsafe(self.loaded.set)
        else:
            self.loaded.set()  # window (other side)

    async def price(self, item):
        await self.loaded.wait()  # window
        return self.prices[item]


def test_a_request_waits_for_the_catalog():
    async def serve():
        catalog = Catalog()
        price = await catalog.price("tea")
        await catalog.loading
        return price

    assert asyncio.run(serve()) == 3

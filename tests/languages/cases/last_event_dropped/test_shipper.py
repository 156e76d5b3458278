"""A worker finds its queue empty and then sees that it must stop, with an event put in between."""

import os
import queue
import threading
import time

FIXED = os.environ.get("FIXED") == "1"


class Shipper:
    def __init__(self):
        self.pending = queue.Queue()
        self.shipped = []
        self.closing = threading.Event()
        self.thread = threading.Thread(target=self.ship)
        self.thread.start()

    def ship(self):
        while True:
            try:
                self.shipped.append(self.pending.get(timeout=0.005))  # window
            except queue.Empty:  # window
                if self.closing.is_set():  # window
                    return

    def emit(self, event):
        self.pending.put(event)  # window (other side)

    def close(self):
        self.closing.set()  # window (other side)
        self.thread.join()
        while FIXED and not self.pending.empty():
            self.shipped.append(self.pending.get())


def test_close_ships_everything():
    shipper = Shipper()
    shipper.emit("started")
    time.sleep(0.012)  # the job itself
    shipper.emit("finished")
    shipper.close()
    assert shipper.shipped == ["started", "finished"]

"""Makes every call of the SDK, the last from a child that has closed all its descriptors."""

import os

import rewind

rewind.test_begin("tour")
rewind.always([0], "holds")
rewind.sometimes(True, "seen")
rewind.sometimes(None, "unseen")
rewind.point("middle")
rewind.always(False, "bröken")
rewind.test_end("tour", False)
if os.fork() == 0:
    os.closerange(0, 16)
    rewind.unreachable("elsewhere")
    os._exit(0)
os.wait()

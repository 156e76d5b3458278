"""Whether the app is as quick on a huge run as on a small one."""

import json
import subprocess

from measure import TOP, measure
from parts import Bench, print_head, print_row
from travel import MILLION, describe_last

LINE_BYTES = 100


def record(bench: Bench, lines: int) -> str:
    script = (
        "import os, random\n"
        f"for i in range({lines}):\n"
        f"    os.write(1, random.randbytes({LINE_BYTES // 2}).hex()[1:].encode() + b'\\n')"
    )
    bench.rewind.run(["python3", "-c", script])
    return describe_last(bench.rewind)[0]


def app(bench: Bench) -> None:
    """The app in Chromium, on 5,000 lines of output and on a million."""
    sizes = (MILLION // 200, MILLION)
    runs = [record(bench, lines) for lines in sizes]
    words = [str(bench.rewind.program), "open", "--no-browser"]
    with subprocess.Popen(
        words, env=bench.rewind.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            address = next(server.stdout or iter(())).strip()
            pages = [f"{address}#run={run}" for run in runs]
            costs = json.loads(measure(["node", str(TOP / "app/tests/measure.js"), *pages]).output)
        finally:
            server.terminate()
    columns = ("first view", "with threads", "a jump", "frames/s, idle", "dragging")
    print_head("The app", "lines of 100 bytes", *columns)
    for lines, cost in zip(sizes, costs):
        times = (
            f"{cost[key]:.1f} ms, {cost[key] / costs[0][key]:.2f}x"
            for key in ("first", "whole", "scrub")
        )
        print_row(f"{lines:,}", *times, f"{cost['idle']:.0f}", f"{cost['dragging']:.0f}")


APP_PARTS = {"app": app}

"""What it costs to go backwards in a long run."""

import json
import random
import re
from statistics import median

from measure import BenchError
from parts import Bench, command_of, print_head, print_row
from travel import LONG_SECONDS, describe_last

PLACES = 5
STEPS = 20

# Writes a variable, runs its argument in a shell, and ends.
DRIVER = """#include <stdlib.h>
long early;
int main(int count, char **words) {
    early = count;
    return system(words[1]) != 0;
}"""
EARLY_LINE = 4

TIMED_STEP = (
    "python import time; start = time.monotonic(); gdb.execute('reverse-stepi'); "
    "print('took', time.monotonic() - start)"
)


def record_long_run(bench: Bench) -> float:
    """Returns its wall time."""
    one_round = " && ".join(command_of(name)[0] for name in bench.workloads)
    build = (
        'echo "$0" >/tmp/driver.c && gcc -g -o /tmp/driver /tmp/driver.c && exec /tmp/driver "$1"'
    )
    rounds = round(LONG_SECONDS / bench.rewind.run(["sh", "-c", one_round]).seconds) or 1
    script = " && ".join([one_round] * rounds)
    return bench.rewind.run_afresh(["sh", "-c", build, DRIVER, script]).seconds


def time_reverse_steps(bench: Bench, run: str, step: int) -> list[float]:
    commands = ["-ex", TIMED_STEP] * STEPS
    output = bench.rewind.command("gdb", run, str(step), "--", "-nx", "-batch", *commands).output
    times = [float(seconds) for seconds in re.findall(r"^took (\S+)$", output, re.MULTILINE)]
    if len(times) != STEPS:
        raise BenchError(f"gdb did not step back from step {step}:\n{output}")
    return times


def debug(bench: Bench) -> None:
    """gdb's reverse-stepi and `blame`, in the workloads repeated for about 75 s."""
    seconds = record_long_run(bench)
    run, steps = describe_last(bench.rewind)
    chosen = random.Random(0).sample(range(steps // 100, steps), PLACES)
    sessions = [time_reverse_steps(bench, run, step) for step in chosen]
    blames = [
        bench.rewind.command("blame", run, "--at", "end", "early", "--json")
        for _ in range(bench.runs)
    ]
    if json.loads(blames[0].output)[0]["line"] != EARLY_LINE:
        raise BenchError(f"blame named the wrong line:\n{blames[0].output}")
    print_head(f"Going back in a run of {seconds:.0f} s", "what", "median", "slowest", "of the run")
    for name, times in {
        "reverse-stepi": [time for session in sessions for time in session],
        "the first of those": [session[0] for session in sessions],
        "blame": [blame.seconds for blame in blames],
    }.items():
        cells = (f"{time * 1000:.0f} ms" for time in (median(times), max(times)))
        print_row(name, *cells, f"{median(times) / seconds:.3%}")


DEBUG_PARTS = {"debug": debug}

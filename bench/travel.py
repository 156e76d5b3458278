"""The cost of keyframes, and the time and space that seeking, queries and forks take."""

import json
import random
import subprocess
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from measure import TOP, BenchError, Rewind
from parts import MEGABYTE, Bench, Variant, command_of, print_head, print_row, time_workload

LONG_SECONDS = 75
SEEKS = 15
MILLION = 1_000_000
FORKS = 5


def keyframes(bench: Bench) -> None:
    """Each workload without keyframes and with them."""
    print_head("Wall time under Rewind", "workload", "no keyframes", "keyframes", "added", "stored")
    ratios = []
    for name in bench.workloads:
        command = command_of(name)
        variants: list[Variant] = [
            partial(bench.rewind.run_afresh, command, "--no-keyframes"),
            partial(bench.rewind.run_afresh, command),
        ]
        without, with_them = time_workload(name, variants, bench.runs)
        ratios.append(with_them / without)
        stored = f"{size_of(bench.rewind.home / 'pages') / MEGABYTE:.0f} MiB"
        print_row(name, f"{without:.2f} s", f"{with_them:.2f} s", f"{ratios[-1] - 1:.1%}", stored)
    print_row("geometric mean", "", "", f"{geometric_mean(ratios) - 1:.1%}", "")


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def describe_last(rewind: Rewind) -> tuple[str, int]:
    """The last run's id, and how many steps it has."""
    run = json.loads(rewind.command("show", "last", "--json").output)
    return run["run"], run["steps"]


def time_seeks(rewind: Rewind, command: list[str]) -> tuple[float, list[float]]:
    """The wall time of a run, and of `cat` at random steps of it."""
    seconds = rewind.run_afresh(command).seconds
    run, steps = describe_last(rewind)
    chosen = random.Random(0).sample(range(steps // 100, steps), SEEKS)
    seeks = [rewind.command("cat", run, str(step), "/etc/passwd") for step in chosen]
    if not all(result.output.startswith("root:") for result in seeks):
        raise BenchError(f"rewind cat did not print /etc/passwd in run {run}")
    return seconds, [result.seconds for result in seeks]


def seek(bench: Bench) -> None:
    """`cat` at random steps of the workloads, run once and then repeated for about 75 s."""
    print_head(f"`cat` at {SEEKS} random steps", "run", "median", "slowest", "median of run")
    one_round = " && ".join(command_of(name)[0] for name in bench.workloads)
    rounds = 1
    for _ in ("short", "long"):
        script = " && ".join([one_round] * rounds)
        seconds, seeks = time_seeks(bench.rewind, ["sh", "-c", script])
        times = (f"{time * 1000:.0f} ms" for time in (median(seeks), max(seeks)))
        print_row(f"{seconds:.0f} s", *times, f"{median(seeks) / seconds:.2%}")
        rounds = round(LONG_SECONDS / seconds) or 1


def trace(bench: Bench) -> None:
    """Listing a hundred steps from the middle of a small trace, and of a million events."""
    print_head("`events` of 100 steps", "events", "wall time", "peak resident", "all events")
    for count in (MILLION // 100, MILLION):
        script = (
            "import os\nmarks = os.open('/dev/rewind', os.O_WRONLY)\n"
            f"for i in range({count}): os.write(marks, b'%d' % i)"
        )
        bench.rewind.run(["python3", "-c", script])
        run, steps = describe_last(bench.rewind)
        middle = ["--from", str(steps // 2), "--to", str(steps // 2 + 99)]
        parts = [bench.rewind.command("events", run, *middle) for _ in range(bench.runs)]
        whole = bench.rewind.command("events", run)
        print_row(
            str(whole.output.count("\n")),
            f"{median(part.seconds for part in parts) * 1000:.0f} ms",
            f"{parts[0].peak_bytes / MEGABYTE:.0f} MiB",
            f"{whole.seconds * 1000:.0f} ms",
        )


def fork(bench: Bench) -> None:
    """What a fork of examples/mylib adds to the home."""
    rewind = bench.rewind
    build = rewind.home.parent / "mylib"
    subprocess.run(["make", "-s", "-C", TOP / "examples/mylib", f"BUILD={build}"], check=True)
    small_root = [TOP / "scripts/small-root", build / "root", build / "pool_test"]
    subprocess.run(small_root, check=True, stdout=subprocess.DEVNULL)
    rewind.command("run", "--root", str(build / "root"), "--", "pool_test")
    parent, steps = describe_last(rewind)
    sizes = [size_of(rewind.home)]
    for schedule in range(1, FORKS + 1):
        rewind.command("fork", parent, str(steps // 2), "--schedule", str(schedule))
        sizes.append(size_of(rewind.home))
    added = [after - before for before, after in zip(sizes, sizes[1:])]
    print_head(f"Bytes stored by each of {FORKS} forks of mylib", "median", "most")
    print_row(f"{median(added):.0f}", str(max(added)))


TRAVEL_PARTS = {part.__name__: part for part in (keyframes, seek, trace, fork)}

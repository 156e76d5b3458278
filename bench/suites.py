"""What `rewind suite` and `rewind check` cost under each test runner."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measure import BenchError, Measurement, measure, measure_until
from parts import MEGABYTE, Bench, choose_by_case, print_head, print_row
from projects import GENERATORS

FEW_TRIALS, MANY_TRIALS = 30, 330
THREADED_TESTS = 250
NATIVE_RUNS = 3


@dataclass(frozen=True)
class Project:
    folder: str
    command: list[str]

    def run_natively(self) -> Measurement:
        return measure(["env", "-C", self.folder, *self.command])

    def run(self, bench: Bench, *words: str) -> Measurement:
        """Fails unless every test passes."""
        return bench.rewind.command(*words, "--cwd", self.folder, "--", *self.command)

    def search(self, bench: Bench, *options: str) -> Measurement:
        return self.run(bench, "suite", "--json", "--jobs", "1", *options)

    def start_check(self, bench: Bench) -> Measurement:
        """Up to the end of the first run, which `--schedules 0` would spare some of its work."""
        words = [str(bench.rewind.program), "check", "--cwd", self.folder, "--", *self.command]
        result = measure_until(words, bench.rewind.env, "schedule ")
        if "exited:0" not in result.output:
            raise BenchError(f"the first run of {' '.join(self.command)} did not pass")
        return result


def make_projects(bench: Bench, count: int, threaded: bool) -> Iterator[tuple[str, Project]]:
    for runner, generate in choose_by_case(bench, GENERATORS).items():
        with tempfile.TemporaryDirectory() as folder:
            project = Project(folder, generate(Path(folder), count, threaded))
            project.run_natively()  # fills the runner's own caches, as a developer's would be
            yield runner, project


def runs_of(result: Measurement) -> list[int]:
    return [test["tried"] for test in json.loads(result.output)["tests"]]


def megabytes(result: Measurement) -> str:
    return f"{result.peak_bytes // MEGABYTE} MB"


def trial_rate(short: Measurement, long: Measurement) -> float:
    """The difference between a short and a long search leaves out all that is done only once."""
    trials = sum(runs_of(long)) - sum(runs_of(short))
    if trials <= 0:
        raise BenchError("no schedule was tried")
    return trials / (long.cpu_seconds - short.cpu_seconds)


def suite_trials(bench: Bench) -> None:
    """trials a second of one small test under each runner"""
    memory = [f"memory, {trials}" for trials in (FEW_TRIALS, MANY_TRIALS)]
    title = "A test that hands a little work to another thread, in CPU time"
    print_head(title, "runner", "trials a second", *memory)
    options = ["--vary", "schedule", "--schedules"]
    for runner, project in make_projects(bench, 1, threaded=True):
        project.run(bench, "run")  # stores the files that it reads
        rounds = [
            [project.search(bench, *options, str(n)) for n in (FEW_TRIALS, MANY_TRIALS)]
            for _ in range(bench.runs)
        ]
        rate = median(trial_rate(*pair) for pair in rounds)
        print_row(runner, f"{rate:.0f}", *map(megabytes, rounds[-1]))


def suite_clear(bench: Bench) -> None:
    """the time and memory to clear a sound suite"""
    columns = ["runner", "tests", "native", "rewind suite", "times native", "fewest runs", "memory"]
    print_head("Sound tests with no threads, searched with one job, in CPU time", *columns)
    for count in bench.test_counts:
        for runner, project in make_projects(bench, count, threaded=False):
            natively = [project.run_natively() for _ in range(NATIVE_RUNS)]
            results = [project.search(bench) for _ in range(bench.runs)]
            natively += [project.run_natively() for _ in range(NATIVE_RUNS)]
            native = median(result.cpu_seconds for result in natively)
            searched = median(result.cpu_seconds for result in results)
            runs = runs_of(results[-1])
            if len(runs) != count:
                raise BenchError(f"{runner} reported {len(runs)} of {count} tests")
            times = [f"{native:.2f} s", f"{searched:.1f} s", f"{searched / native:.0f}x"]
            print_row(runner, str(count), *times, str(min(runs)), megabytes(results[-1]))


def first_run(bench: Bench) -> None:
    """the first run of `check`, beside a plain `run`"""
    title = f"{THREADED_TESTS} tests that each use another thread, in CPU time"
    print_head(title, "runner", "run", "check's first run", "times run")
    for runner, project in make_projects(bench, THREADED_TESTS, threaded=True):
        project.run(bench, "run")  # stores the files that it reads
        rounds = [
            (project.run(bench, "run"), project.start_check(bench)) for _ in range(bench.runs)
        ]
        plain, first = (median(result.cpu_seconds for result in side) for side in zip(*rounds))
        print_row(runner, f"{plain:.1f} s", f"{first:.1f} s", f"{first / plain:.2f}x")


SUITE_PARTS = {part.__name__: part for part in (suite_trials, suite_clear, first_run)}

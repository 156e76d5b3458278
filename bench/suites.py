"""What `rewind suite` costs under each test runner."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measure import BenchError, Measurement, measure
from parts import MEGABYTE, Bench, print_head, print_row
from projects import GENERATORS, Generator

TRIALS = 300
FEW_TESTS, MANY_TESTS = 250, 1000


@dataclass(frozen=True)
class Project:
    folder: str
    command: list[str]

    def run_natively(self) -> Measurement:
        return measure(["env", "-C", self.folder, *self.command])

    def search(self, bench: Bench, *options: str) -> Measurement:
        """Fails unless every test passes."""
        return bench.rewind.command(
            "suite", "--json", "--cwd", self.folder, *options, "--", *self.command
        )


def make_project(scratch: str, generate: Generator, count: int, threaded: bool) -> Project:
    folder = tempfile.mkdtemp(dir=scratch)
    project = Project(folder, generate(Path(folder), count, threaded))
    project.run_natively()  # fills the runner's own caches, as a developer's would be
    return project


def runs_of(result: Measurement) -> list[int]:
    return [test["tried"] for test in json.loads(result.output)["tests"]]


def trial_rate(bench: Bench, project: Project) -> float:
    """The difference between a short and a long search leaves out all that is done only once."""
    options = ["--jobs", "1", "--vary", "schedule", "--schedules"]
    short, long = (project.search(bench, *options, str(n)) for n in (TRIALS // 10, TRIALS))
    trials = sum(runs_of(long)) - sum(runs_of(short))
    if trials <= 0:
        raise BenchError(f"no schedule was tried for {' '.join(project.command)}")
    return trials / (long.seconds - short.seconds)


def suite_trials(bench: Bench) -> None:
    """trials a second of one small test under each runner"""
    print_head("A test that hands a little work to another thread", "runner", "trials a second")
    with tempfile.TemporaryDirectory() as scratch:
        for runner, generate in GENERATORS.items():
            project = make_project(scratch, generate, 1, threaded=True)
            project.search(bench, "--schedules", "0")  # stores the files that it reads
            print_row(
                runner, f"{median(trial_rate(bench, project) for _ in range(bench.runs)):.0f}"
            )


def suite_clear(bench: Bench) -> None:
    """the time and memory to clear a sound suite"""
    columns = ["runner", "tests", "native", "rewind suite", "times native", "fewest runs", "memory"]
    print_head("Sound tests with no threads, searched with no options", *columns)
    with tempfile.TemporaryDirectory() as scratch:
        for runner, generate in GENERATORS.items():
            for count in (FEW_TESTS, MANY_TESTS):
                project = make_project(scratch, generate, count, threaded=False)
                rounds = [
                    (project.run_natively(), project.search(bench)) for _ in range(bench.runs)
                ]
                native, searched = (median(m.seconds for m in side) for side in zip(*rounds))
                last = rounds[-1][1]
                if len(runs_of(last)) != count:
                    raise BenchError(f"{runner} reported {len(runs_of(last))} of {count} tests")
                print_row(
                    runner,
                    str(count),
                    f"{native:.2f} s",
                    f"{searched:.1f} s",
                    f"{searched / native:.0f}x",
                    str(min(runs_of(last))),
                    f"{last.peak_bytes // MEGABYTE} MB",
                )


SUITE_PARTS = {part.__name__: part for part in (suite_trials, suite_clear)}

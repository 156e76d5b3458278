"""How soon `check` and `suite` report the bugs in tests/languages, and whether by the right lines."""

import json
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

from measure import TOP, BenchError, measure
from parts import Bench, print_head, print_row

CASES = TOP / "tests/languages"
LANGUAGES = {".py": "python", ".java": "java", ".js": "javascript", ".go": "go", ".rs": "rust"}
COMMANDS = ["check", "suite"]
PASSED, FOUND, NO_VERDICT = 0, 1, 2


@dataclass(frozen=True)
class Case:
    folder: Path
    language: str

    def names(self) -> list[str]:
        return [self.folder.parent.name, self.language, self.folder.name]


def read_case(folder: Path) -> Case:
    for path in sorted(folder.rglob("*")):
        if path.suffix in LANGUAGES:
            return Case(folder, LANGUAGES[path.suffix])
    raise BenchError(f"{folder} has no source in a known language")


def choose_cases(words: list[str]) -> list[Case]:
    """Words of one kind are alternatives, and words of different kinds must all fit."""
    cases = sorted((read_case(run.parent) for run in CASES.glob("*/*/run")), key=Case.names)
    kinds = [set(names) & set(words) for names in zip(*map(Case.names, cases))]
    if unknown := set(words).difference(*kinds):
        raise BenchError(f"no folder, language or case in {CASES} is called {min(unknown)}")
    chosen = [
        case
        for case in cases
        if all(name in kind for name, kind in zip(case.names(), kinds) if kind)
    ]
    if not chosen:
        raise BenchError(f"no case fits all of {', '.join(words)}")
    return chosen


def judge_lines(bench: Bench, case: Case, report: str) -> list[str]:
    file = bench.rewind.home.parent / "report.json"
    file.write_text(report)
    judge = [sys.executable, str(CASES / "named_lines.py"), str(case.folder), str(file)]
    named = json.loads(measure(judge).output)
    return [named["window"], named["other_side"]]


def search(bench: Bench, case: Case, command: str, env: dict[str, str]) -> list[str]:
    """The cells for one search. Its bound is in CPU time, so that a busy host changes no answer."""
    limit = ["prlimit", f"--cpu={bench.give_up}"]
    options = ["--jobs", "1", "--json", "--where", "--cwd", str(case.folder)]
    words = [*limit, str(bench.rewind.program), command, *options, "--", "./run"]
    result = measure(words, env, statuses=(PASSED, FOUND, NO_VERDICT, -signal.SIGKILL))
    seconds = f"{result.cpu_seconds:.1f} s"
    if result.status == -signal.SIGKILL:
        return [f"gave up, {seconds}", "", "", ""]
    if result.status == NO_VERDICT:
        return [f"no verdict, {seconds}", "", "", ""]
    report = json.loads(result.output)
    runs = report["runs"] if command == "check" else sum(test["tried"] for test in report["tests"])
    if result.status == PASSED:
        return [f"missed, {seconds}", str(runs), "", ""]
    return [seconds, str(runs), *judge_lines(bench, case, result.output)]


def prepare(bench: Bench, case: Case, env: dict[str, str]) -> None:
    """Builds the case, and stores the files that it reads, so that no search pays for either."""
    if (case.folder / "setup").exists():
        measure([str(case.folder / "setup")], env)
    measure([str(bench.rewind.program), "run", "--cwd", str(case.folder), "--", "./run"], env)


def languages(bench: Bench) -> None:
    """The CPU time to report each bug in five languages, and whether its lines are named."""
    cases = choose_cases(bench.cases)
    env = bench.rewind.env | {
        "PATH": f"/usr/bin:{bench.rewind.env['PATH']}",
        "CASES_BUILD": str(bench.rewind.home.parent / "cases"),
        "FIXED": "0",
    }
    columns = [cell for name in COMMANDS for cell in (name, "runs", "window", "other side")]
    title = f"CPU time of one search with one job, which gives up at {bench.give_up} s"
    print_head(title, "folder", "language", "case", *columns)
    for case in cases:
        prepare(bench, case, env)
        cells = [cell for command in COMMANDS for cell in search(bench, case, command, env)]
        print_row(*case.names(), *cells)

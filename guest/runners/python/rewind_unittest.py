"""The agent for unittest, and for runners that are built on its TextTestRunner."""
import os
import re
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any, Iterator, List, Optional, Tuple

from rewind_agent import Group, python_command

if TYPE_CHECKING:
    from unittest import TestCase, TestResult

FRAME = re.compile(r'^  File "(.*)", line (\d+).*\n(?:    .*\n)*', re.MULTILINE)


def flatten(suite: Any) -> Iterator["TestCase"]:
    if not hasattr(suite, "addTest"):
        yield suite
        return
    for test in suite:
        yield from flatten(test)


def shorten(path: str, directory: str) -> str:
    return path[len(directory) + 1 :] if path.startswith(directory + os.sep) else path


def explain(traceback: str, directory: str) -> Tuple[str, str]:
    """The innermost line of the project's own, and the exception."""
    frames = list(FRAME.finditer(traceback))
    if not frames:
        return "", traceback
    own = [frame for frame in frames if frame[1].startswith(directory)] or frames
    place = "%s:%s" % (shorten(own[-1][1], directory), own[-1][2])
    return place, traceback[frames[-1].end() :].strip()


def place_of(test: "TestCase", directory: str) -> str:
    method = getattr(test, getattr(test, "_testMethodName", ""), None)
    code = getattr(method, "__code__", None)
    return "%s:%d" % (shorten(code.co_filename, directory), code.co_firstlineno) if code else ""


def native_name(test: "TestCase") -> str:
    name = test.id()
    script = os.path.splitext(os.path.relpath(sys.argv[0]))[0].replace(os.sep, ".")
    return script + name[len("__main__") :] if name.startswith("__main__.") else name


class Reporter:
    """Follows a result's lists, which every kind of result keeps."""

    def __init__(self, group: "Group[TestCase]", result: "TestResult") -> None:
        self.group = group
        self.result = result
        self.current: Optional["TestCase"] = None
        self.seen = self.lengths()
        self.start_test, self.stop_test = result.startTest, result.stopTest
        setattr(result, "startTest", self.start)
        setattr(result, "stopTest", self.stop)

    def lists(self) -> List[List[Any]]:
        result = self.result
        return [result.failures, result.errors, result.unexpectedSuccesses, result.skipped]

    def lengths(self) -> List[int]:
        return [len(entries) for entries in self.lists()]

    def take_new_entries(self) -> List[List[Any]]:
        new = [entries[seen:] for entries, seen in zip(self.lists(), self.seen)]
        self.seen = self.lengths()
        return new

    def report_fixtures(self) -> None:
        for fixture, traceback in self.take_new_entries()[1]:
            self.group.fail_outside_tests(fixture.id(), explain(traceback, self.group.directory)[1])

    def begin(self, test: "TestCase") -> None:
        self.current = test
        self.group.begin(self.group.name_of(test, test.id()), place_of(test, self.group.directory))

    def start(self, test: "TestCase") -> None:
        self.report_fixtures()
        self.start_test(test)
        self.begin(test)

    def stop(self, test: "TestCase") -> None:
        if self.current is not test:  # some releases do not start a test that they skip
            self.begin(test)
        name = self.group.name_of(test, test.id())
        failures, errors, surprises, skipped = self.take_new_entries()
        if failures or errors:
            self.group.end(name, "fail", *explain((failures or errors)[0][1], self.group.directory))
        elif surprises:
            self.group.end(name, "fail", "", "it passed, but is expected to fail")
        else:
            self.group.end(name, "skip" if any(case is test for case, _ in skipped) else "pass")
        self.stop_test(test)


def attach(module: ModuleType) -> None:
    run_as_usual = module.TextTestRunner.run

    def run(runner: Any, suite: Any) -> Any:
        if Group.is_running:
            return run_as_usual(runner, suite)
        tests = [test for test in flatten(suite) if hasattr(test, "id")]
        group = Group("unittest", tests, [test.id() for test in tests])
        result = runner._makeResult()
        reporter = Reporter(group, result)
        runner._makeResult = lambda: result
        runner.failfast = False
        selection = group.open()
        if selection is not None:
            suite = sys.modules["unittest"].TestSuite(selection)
            group.tell_command(python_command("unittest"), list(map(native_name, selection)))
        elif group.left_out:
            suite = sys.modules["unittest"].TestSuite(group.remaining_tests())
        try:
            return run_as_usual(runner, suite)
        finally:
            del runner._makeResult
            reporter.report_fixtures()
            group.close()

    module.TextTestRunner.run = run

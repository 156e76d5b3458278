"""Small generated projects, one for each test runner that `rewind suite` is measured with."""

import subprocess
from collections.abc import Callable
from pathlib import Path

JUNIT_JARS = "/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar"

# Writes a project of so many tests into a folder, and returns its test command. Every test passes
# whatever is varied. With the flag, each hands its work to another thread and waits for it.
Generator = Callable[[Path, int, bool], list[str]]


def write_tests(path: Path, head: str, test: str, count: int, tail: str = "") -> None:
    body = "".join(test.replace("NUMBER", str(number)) for number in range(count))
    path.write_text(head + body + tail)


def pytest_project(folder: Path, count: int, threaded: bool) -> list[str]:
    work = "POOL(1).submit(sum, range(NUMBER)).result()" if threaded else "sum(range(NUMBER))"
    write_tests(
        folder / "test_sums.py",
        "from concurrent.futures import ThreadPoolExecutor as POOL\n",
        f"def test_NUMBER():\n    assert 2 * {work} == NUMBER * (NUMBER - 1)\n",
        count,
    )
    return ["/usr/bin/python3", "-m", "pytest", "-q", "-p", "no:cacheprovider"]


def go_project(folder: Path, count: int, threaded: bool) -> list[str]:
    (folder / "go.mod").write_text("module sums\ngo 1.19\n")
    write_tests(
        folder / "sums_test.go",
        'package sums\nimport "testing"\n'
        "func sum(n int, out chan int) { s := 0; for i := 0; i < n; i++ { s += i }; out <- s }\n",
        "func TestSumNUMBER(t *testing.T) {\n"
        f"  out := make(chan int, 1); {'go' if threaded else ''} sum(NUMBER, out)\n"
        "  if 2 * <-out != NUMBER * (NUMBER - 1) { t.Fail() }\n}\n",
        count,
    )
    return ["go", "test", "-count=1", "."]


def junit_project(folder: Path, count: int, threaded: bool) -> list[str]:
    run = "Thread t = new Thread(work); t.start(); t.join();" if threaded else "work.run();"
    write_tests(
        folder / "SumsTest.java",
        "public class SumsTest {\n  int sum;\n"
        "  void check(int n) throws Exception {\n"
        f"    Runnable work = () -> {{ for (int i = 0; i < n; i++) sum += i; }}; {run}\n"
        "    org.junit.Assert.assertEquals(n * (n - 1), 2 * sum);\n  }\n",
        "  @org.junit.Test public void sumNUMBER() throws Exception { check(NUMBER); }\n",
        count,
        "}\n",
    )
    subprocess.run(["javac", "-cp", JUNIT_JARS, "SumsTest.java"], cwd=folder, check=True)
    return ["java", "-cp", f"{JUNIT_JARS}:.", "org.junit.runner.JUnitCore", "SumsTest"]


def node_project(folder: Path, count: int, threaded: bool) -> list[str]:
    work = "await stat(__filename);" if threaded else ""
    write_tests(
        folder / "sums.test.js",
        "const { test } = require('node:test');\nconst assert = require('node:assert');\n"
        "const { stat } = require('node:fs/promises');\n"
        "const sum = (n) => [...Array(n).keys()].reduce((a, b) => a + b, 0);\n",
        f"test('sum NUMBER', async () => {{ {work} "
        "assert.ok(2 * sum(NUMBER) === NUMBER * (NUMBER - 1)); });\n",
        count,
    )
    return ["node", "--test", "sums.test.js"]


GENERATORS: dict[str, Generator] = {
    "pytest": pytest_project,
    "go": go_project,
    "junit": junit_project,
    "node": node_project,
}

"""Says whether a report names the lines that a case marks with `window` comments.

Usage: named_lines.py CASE_FOLDER REPORT

REPORT is the JSON of `check --where` or `suite --where`. It prints a JSON object, whose `window`
and `other_side` are each "yes", "no", or "caller" if the report names another line of the case
that was called from a marked one. The two must be named by different places in the report.
"""

import json
import re
import sys
from itertools import permutations
from pathlib import Path

ANSWERS = ["no", "caller", "yes"]
MARK = re.compile(r"(?:#|//) window( \(other side\))?$")


def read_marks(folder):
    """The lines of the window and of the other side, each as a set of (file name, number)."""
    window, other_side = set(), set()
    for path in filter(Path.is_file, folder.rglob("*")):
        for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1):
            if mark := MARK.search(line):
                (other_side if mark[1] else window).add((path.name, number))
    if not window:
        sys.exit(f"{folder} has no line that is marked as the window")
    return window, other_side or window


def places_of(report):
    places = []
    for failure in [report] if "decisions" in report else report["tests"]:
        places += failure.get("varied_at", [])
        for hold in failure["decisions"]:
            places += filter(None, [hold, hold.get("meanwhile")])
    return places


def rank(place, marks):
    """How well a place names one of the marks, as an index into ANSWERS."""
    name = Path(place.get("file") or "").name
    if (name, place.get("line")) in marks:
        return ANSWERS.index("yes")
    stack = "\n".join(place.get("stack", []))
    callers = {(name, int(line)) for line in re.findall(rf"[ /]{re.escape(name)}:(\d+)", stack)}
    return ANSWERS.index("caller" if callers & marks else "no")


def judge(folder, report):
    window, other_side = read_marks(folder)
    # The two empty places stand in for a side that the report leaves out.
    pairs = permutations(places_of(report) + [{}, {}], 2)
    ranks = ((rank(one, window), rank(other, other_side)) for one, other in pairs)
    best = max(ranks, key=lambda pair: (min(pair), pair))
    return {"window": ANSWERS[best[0]], "other_side": ANSWERS[best[1]]}


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(json.dumps(judge(Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text()))))

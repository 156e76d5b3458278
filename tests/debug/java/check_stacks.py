#!/usr/bin/env python3
"""Checks each stack that every_stack prints for Calls.java against what calls what in that file."""

import sys
from collections import Counter

with open(sys.argv[1], encoding="utf-8") as file:
    SOURCE = [""] + file.read().splitlines()


def callers(function):
    """Each function that may call it, with words from the line that does."""
    name = function.split(".")[-1]
    if name == "many":
        return "Calls$Circle.sides", "return many"
    return "Calls.main" if name == "round" else "Calls.round", f"// calls {name}"


def is_inside(function, line):
    name = function.split(".")[-1]
    start = next(n for n in range(line, -1, -1) if n == 0 or "(" in SOURCE[n] and is_head(n))
    return f" {name}(" in SOURCE[start]


def is_head(number):
    return SOURCE[number].split()[0] in ("public", "static") and SOURCE[number].endswith("{")


def fault_of(frames):
    if not frames or frames[-1][0] != "Calls.main":
        return "does not reach main"
    for index, (function, line) in enumerate(frames):
        if not is_inside(function, line):
            return f"has a line outside {function}"
        if index + 1 < len(frames):
            caller, words = callers(function)
            outer, outer_line = frames[index + 1]
            if outer != caller or words not in SOURCE[outer_line]:
                return f"has a wrong caller of {function}"
    return None


def main():
    seen, faults = Counter(), []
    for text in sys.stdin:
        words = [word.split(":") for word in reversed(text.split())]
        frames = [(name, int(line)) for name, line in words if name.startswith("Calls")]
        seen.update(name for name, _ in frames[:1])
        if fault := fault_of(frames):
            faults.append(f"{fault}: {text}")
    print(f"# {sum(seen.values())} stacks: {dict(seen)}")
    if faults or not {"Calls.round", "Calls.copy"} <= set(seen):
        sys.exit(f"{len(faults)} wrong stacks, or too few\n" + "".join(faults[:40]))


main()

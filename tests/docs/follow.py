"""Does what a page of the manual says, and compares the output with what it shows.

Usage: follow.py PAGE [SECTION]...

A SECTION is the title of a `##` heading. If any are given, only those parts of the page are followed.

All `sh` blocks run in one shell. A command must exit with 0, or as its `# exits N` says. A `text`
block quotes the output of the block before it: each of its lines must come, in that order. In
those, `…` is anything, and ids, addresses, steps and times may differ. A number after `:`, `= ` or
`All `, or before ` hold`, may not.
"""

import pathlib
import re
import subprocess
import sys
import tempfile

BLOCK = re.compile(r"^```(sh|text)\n(.*?)^```$", re.M | re.S)
EXPECTED_STATUS = re.compile(r"^(.*\S) +# exits (\d+)$", re.M)
VARYING = [
    ("…", ".*"),
    (r"\b[0-9a-f]{16}\b", "[0-9a-f]{16}"),
    (r"\b0x[0-9a-f]{2,}", "0x[0-9a-f]+"),
    (r"[\d.]+ [num]?s\b", r"[\d.]+ [num]?s"),
    (r"(?<![:\w])(?<!= )(?<!All )\d+\b(?! hold)", r"\d+"),
    (" +", " +"),
]
PIECE = re.compile("|".join(f"({shown})" for shown, _ in VARYING) + "|.")


def pattern_of(line):
    return "".join(
        VARYING[piece.lastindex - 1][1] if piece.lastindex else re.escape(piece[0])
        for piece in PIECE.finditer(line.strip())
    )


def script_of(commands, folder):
    script = "set -e -o pipefail\n"
    for number, block in enumerate(commands):
        block = EXPECTED_STATUS.sub(r'status=0; \1 || status=$?; [ "$status" = \2 ]', block)
        script += f"exec >'{folder}/{number}' 2>&1\n{block}"
    return script


def missing_line(quote, output):
    lines = iter(output.splitlines())
    for wanted in quote.splitlines():
        if wanted.strip() not in ("", "…"):
            if not any(re.fullmatch(pattern_of(wanted), line.strip()) for line in lines):
                return wanted
    return None


def sections_of(page, titles):
    sections = {part.partition("\n")[0]: part for part in page.read_text().split("\n## ")}
    for title in titles:
        if title not in sections:
            sys.exit(f"{page} has no section {title!r}")
    return "\n".join(sections[title] for title in titles or sections)


def main(page, titles):
    commands, quotes = [], {}
    for kind, text in BLOCK.findall(sections_of(page, titles)):
        if kind == "sh":
            commands.append(text)
        else:
            quotes[len(commands) - 1] = text
    if not quotes:
        sys.exit(f"{page} shows no output")

    with tempfile.TemporaryDirectory() as folder:
        failed = subprocess.run(["bash", "-c", script_of(commands, folder)]).returncode
        paths = sorted(pathlib.Path(folder).iterdir(), key=lambda path: int(path.name))
        outputs = [path.read_text(errors="replace") for path in paths]
    if failed:
        sys.exit(f"{page}: a wrong exit status in\n{commands[len(outputs) - 1]}\n{outputs[-1]}")
    for number, quote in quotes.items():
        if line := missing_line(quote, outputs[number]):
            sys.exit(f"{page} shows\n{line}\nbut\n{commands[number]}printed\n{outputs[number]}")


main(pathlib.Path(sys.argv[1]), sys.argv[2:])

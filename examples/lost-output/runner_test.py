import sys

from runner import run_step

STEP = "print('compiling'); print('linking'); print('done')"

lines = run_step([sys.executable, "-u", "-c", STEP])
if lines != ["compiling", "linking", "done"]:
    sys.exit(f"some output is missing: {lines}")

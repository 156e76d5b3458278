"""Runs a build step, and shows its output as it comes."""

import subprocess


def run_step(command):
    lines = []
    child = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    while child.poll() is None:
        line = child.stdout.readline()
        if line:
            print("step:", line, end="", flush=True)
            lines.append(line.rstrip())
    return lines

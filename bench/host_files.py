"""What it costs to serve the host's own files, compared with a cached image of the same files."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

from measure import GUEST_PATH, Measurement, Rewind, measure
from parts import Bench, Variant, command_of, print_head, print_row, side_by_side, time_workload

FOLDERS = 200
FILES_IN_EACH = 1000

# The host need not have the workloads' programs, so the guest enters the Debian root on its disk.
ENTER_ROOT = 'mount --bind /dev "$0/dev" && exec chroot "$0" "$@"'


def run_on_host(rewind: Rewind, directory: Path, command: list[str]) -> Measurement:
    options = ["--user", "root", "--cwd", str(directory), "--env", f"PATH={GUEST_PATH}"]
    # The guest would get the host's locale, which each program loads and the image's run lacks.
    env = {"REWIND_HOME": str(rewind.home)}
    return measure([str(rewind.program), "run", *options, "--", *command], env)


def run_workload(bench: Bench, name: str, first_time: bool) -> Measurement:
    """Like Rewind.run_afresh(), it cannot reuse the pages of earlier runs."""
    for folder in ["keyframes", "pages", *(["files"] if first_time else [])]:
        shutil.rmtree(bench.rewind.home / folder, ignore_errors=True)
    command = ["sh", "-c", ENTER_ROOT, str(bench.native.root), *command_of(name)]
    return run_on_host(bench.rewind, Path("/"), command)


def compare_with_image(bench: Bench) -> None:
    print_head(
        "Wall time, and times the image's", "workload", "image", "host, first", "host, again"
    )
    for name in bench.workloads:
        variants: list[Variant] = [
            partial(bench.rewind.run_afresh, command_of(name)),
            partial(run_workload, bench, name, first_time=True),
            partial(run_workload, bench, name, first_time=False),
        ]
        image, *others = time_workload(name, variants, bench.runs)
        print_row(name, f"{image:.2f} s", *(f"{s:.2f} s, {s / image:.2f}x" for s in others))


def make_project(path: Path, folders: int) -> Path:
    path.mkdir()
    (path / "wanted").write_text("text\n")
    for number in range(folders):
        folder = path / str(number)
        folder.mkdir()
        for name in range(FILES_IN_EACH):
            (folder / str(name)).touch()
    return path


def compare_sizes(bench: Bench) -> None:
    print_head("Reading one file of a project", "files beside it", "wall time", "ratio")
    with tempfile.TemporaryDirectory(prefix="rewind-bench-") as scratch:
        sizes = (0, FOLDERS)
        projects = [make_project(Path(scratch, str(folders)), folders) for folders in sizes]
        variants: list[Variant] = [
            partial(run_on_host, bench.rewind, project, ["cat", "wanted"]) for project in projects
        ]
        side_by_side(variants, 1)  # stores the programs
        times, _ = side_by_side(variants, 5 * bench.runs)
    for folders, seconds in zip(sizes, times):
        ratio = seconds / times[0]
        print_row(f"{folders * FILES_IN_EACH:,}", f"{seconds * 1000:.0f} ms", f"{ratio:.2f}x")


def host(bench: Bench) -> None:
    """The host's own files against a cached image, and in a small and a large project."""
    compare_with_image(bench)
    compare_sizes(bench)


HOST_PARTS = {host.__name__: host}

"""The baseline: QEMU's own translator, with a clock that follows the count of instructions."""

import os
import shlex
import subprocess
import threading
import time
from pathlib import Path

from measure import GUEST_PATH, TOP, BenchError, Measurement, measure

# erofs finds its checksum routine by name at run time, so no dependency leads to it.
MODULES = ["virtio_pci", "virtio_blk", "crc32c_generic", "erofs"]
PATIENCE_SECONDS = 1800

INIT = """#!/bin/sh
set -e
mount -t devtmpfs none /dev
for module in /modules/*; do insmod "$module"; done
mount -t erofs -o ro /dev/vda /root
mount -t tmpfs none /root/tmp
mount --bind /dev /root/dev
echo "@begin"
PATH={path} /bin/chroot /root {command} && echo "@passed" || echo "@failed"
reboot -f
"""


class Qemu:
    """Timed from the command's start to its end, unless asked to include the boot."""

    name = "qemu"

    def __init__(self, root: Path, scratch: Path) -> None:
        self.image = scratch / "root.erofs"
        self.initramfs = scratch / "initramfs"
        env = {**os.environ, "PATH": GUEST_PATH}
        measure(["mkfs.erofs", "--quiet", str(self.image), str(root)], env)
        measure([str(TOP / "scripts/small-root"), str(self.initramfs)])
        fetch = [str(TOP / "scripts/cloud-kernel"), str(self.initramfs / "modules"), *MODULES]
        self.kernel = measure(fetch).output.strip()

    def pack(self, command: list[str]) -> Path:
        init = self.initramfs / "init"
        init.write_text(INIT.format(path=GUEST_PATH, command=shlex.join(command)))
        init.chmod(0o755)
        packed = self.initramfs.with_suffix(".cpio")
        script = 'cd "$0" && find . | cpio --quiet -o -H newc -R 0:0 >"$1"'
        measure(["sh", "-c", script, str(self.initramfs), str(packed)])
        return packed

    def run(self, command: list[str], with_boot: bool = False) -> Measurement:
        arguments = [
            *"qemu-system-x86_64 -accel tcg -icount shift=0,sleep=off -rtc clock=vm".split(),
            *"-cpu Haswell-v4 -m 2G -nodefaults -display none -serial stdio -no-reboot".split(),
            *("-kernel", self.kernel, "-initrd", str(self.pack(command))),
            *("-drive", f"file={self.image},format=raw,if=virtio,readonly=on"),
            *("-append", "console=ttyS0 quiet panic=-1 nokaslr mitigations=off"),
        ]
        seen = {"launch": time.monotonic()}
        console = ""
        with subprocess.Popen(
            arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            assert process.stdout
            watchdog = threading.Timer(PATIENCE_SECONDS, process.kill)
            watchdog.daemon = True
            watchdog.start()
            for line in process.stdout:
                console += line.decode(errors="replace")
                seen[line.decode(errors="replace").strip()] = time.monotonic()
            watchdog.cancel()
        if "@passed" not in seen:
            raise BenchError(f"{shlex.join(command)} failed under QEMU:\n{console}")
        return Measurement(seen["@passed"] - seen["launch" if with_boot else "@begin"], console)

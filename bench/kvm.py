"""The KVM engine, which is measured only when a person asks."""

import os

from measure import BenchError, Runner
from parts import Bench, compare_with_native

CONSENT = "REWIND_USE_HOST_KVM"


def check_consent() -> None:
    if os.environ.get(CONSENT) != "1":
        raise BenchError(f"the part kvm uses this machine's /dev/kvm; set {CONSENT}=1 to allow it")


def kvm(bench: Bench) -> None:
    """Each workload natively and on both engines. Only when named, with REWIND_USE_HOST_KVM=1."""
    engines: list[Runner] = [bench.rewind.on_engine("kvm"), bench.rewind.on_engine("soft")]
    for engine in engines:
        engine.run(["/bin/true"])
    compare_with_native(bench, engines)

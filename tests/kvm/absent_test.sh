#!/bin/bash
# What Rewind says of KVM and counters on a machine without them.
# shellcheck source=tests/kvm/lib.sh
. "$(dirname "$0")/lib.sh"

test_without_the_cpu_flag_the_device_is_left_alone() {
    needs_no_cpu_flag
    refused 'neither the vmx nor the svm flag' traced run --engine kvm --root "$ROOT" -- true
    lacks trace /dev/kvm
    expect 1 traced doctor --engine kvm
    has out '^problem +kvm .*vmx'
    lacks trace /dev/kvm
    expect 0 traced doctor --json
    holds '.ok and (.kvm.available | not)'
    lacks trace /dev/kvm
}

test_pmu_status() {
    expect 0 rewind pmu status
    has out 'needs no performance counters'
    expect 0 rewind pmu status --json
    holds '.needed == false'
    refused 'no .pmu enable' rewind pmu enable
}

run_tests

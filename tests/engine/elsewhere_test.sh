#!/bin/bash
# Runs move between CPUs. QEMU's is the other one: it differs from both Intel's and AMD's.
# shellcheck source=tests/engine/lib.sh
. "$(dirname "$0")/lib.sh"

BARE_CPU=max,-aes,-pclmulqdq,-sha-ni,-adx,-fsgsbase

elsewhere() {
    command -v qemu-x86_64 >/dev/null || skip "qemu-user is not installed"
    ! ldd "$REWIND" | grep -q libasan || skip "AddressSanitizer does not run under qemu-user"
    expect 0 qemu-x86_64 -cpu "${CPU:-max}" "$@"
}

test_the_probes_give_their_recorded_hashes() {
    elsewhere "$BUILD/tests/engine/probe_test"
    CPU=$BARE_CPU elsewhere "$BUILD/tests/engine/probe_test"
}

test_a_host_without_the_extensions_replays_a_run_that_uses_them() {
    use_programs
    CPU=$BARE_CPU elsewhere "$ROOT/bin/extensions" list
    has out '^has( enabled)?$'
    expect 0 run -- sh -ec 'extensions stir; extensions bases'
    has out "^$STIRRED$"
    CPU=$BARE_CPU elsewhere "$REWIND" replay last
}

test_a_job_gives_the_same_run() {
    # shellcheck disable=SC2016 # awk expands it
    local job=(--root "$ROOT" --epoch "$EPOCH" -- sh -c "$BUSY_SCRIPT"'
        seq 50 | awk "{ sum += 1 / \$1 } END { print sum }"; printf "%g\n" 1e-300')
    expect 0 rewind run "${job[@]}"
    local expected
    expected=$(fingerprint)
    REWIND_HOME=$PWD/other
    elsewhere "$REWIND" run "${job[@]}"
    same "$(fingerprint)" "$expected"
    expect 0 rewind show last --json
    holds '.machine_hash | length > 0'
}

run_tests

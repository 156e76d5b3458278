#!/bin/bash
# Repetition, and programs of a real size.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

test_a_hundred_runs_from_empty_homes_idle_and_under_load() {
    local expected='' load=()
    for i in {1..100}; do
        if [ "$i" = 51 ]; then
            for _ in $(seq "$(nproc)"); do
                sha256sum /dev/zero &
                load+=($!)
            done
            # shellcheck disable=SC2064 # the list is complete
            trap "kill ${load[*]}" EXIT
        fi
        rm -rf "$REWIND_HOME"
        expect 0 run -- sh -c "$BUSY_SCRIPT"
        same "$(fingerprint)" "${expected:=$(fingerprint)}"
    done
}

test_the_workloads_print_what_they_do_natively_and_replay() {
    local root script enter=(unshare --map-root-user chroot)
    [ "$(id -u)" != 0 ] || enter=(chroot)
    root=$("$TOP/scripts/debian-root")
    "${enter[@]}" "$root" true || skip "cannot enter the root natively"
    for script in "$TOP"/bench/workloads/*.sh; do
        script=/workloads/$(basename "$script")
        expect 0 run --root "$root" -- "$script"
        has out '[0-9a-f]{64}'
        same "$(cat out)" "$("${enter[@]}" "$root" "$script")"
        rm -rf "${root:?}"/tmp/tmp.* # the root is cached, and the native run works inside it
        expect 0 rewind replay last
    done
}

test_flushing_everything_under_many_seeds() {
    for seed in {1..10}; do
        expect 0 run --schedule "$seed" -- sh -c "$BUSY_SCRIPT; true"
        expect 0 rewind replay last --stress "$seed"
    done
}

test_nearly_every_search_seed_finds_the_bug() {
    local command found
    for command in pool_test pipefail_sigpipe.sh; do
        found=0
        for seed in {1..20}; do
            check --json --vary schedule --no-narrow --search-seed "$seed" -- $command >out || true
            found=$((found + $(jq 'if .found then 1 else 0 end' out)))
        done
        ((found >= 19)) || fail "$command was found with $found seeds of 20"
    done
}

test_fixed_versions_pass_a_thousand_schedules() {
    for command in {pool_test,nonatomic_counter,lost_wakeup,abba_deadlock,spin_wait}_fixed \
        'pipefail_sigpipe.sh fixed'; do
        # shellcheck disable=SC2086 # a command and its argument
        expect 0 check --json --vary schedule --schedules 1000 -- $command
        holds '.tried == 1001'
    done
}

run_tests

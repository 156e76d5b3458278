#!/bin/bash
# The KVM engine. session.sh records runs where there is KVM, and these tests judge what it left and
# open those runs in the translator. None of them touches this machine's /dev/kvm.
# shellcheck source=tests/kvm/lib.sh
. "$(dirname "$0")/lib.sh"
THERE=${THERE:-$WORK/there}
SOURCE=$TOP/tests/kvm/workload.c

hold_session() {
    [ ! -d "$THERE" ] || return 0
    "$TOP/scripts/small-root" "$THERE/root" bash grep "$BUILD/tests/kvm/workload" \
        "$TOP/tests/races/pipefail_sigpipe.sh"
    cp "$TOP/tests/nix/cases.nix" "$THERE"
    "$TOP/scripts/with-kvm" "$BUILD" "$THERE" "$TOP/tests/kvm/session.sh" jq nix nix-store >&2
}

# left STATUS NAME: as `expect`, for a command of the session.
left() {
    cp "$THERE/results/$2.out" out
    cp "$THERE/results/$2.err" err
    same "$(cat "$THERE/results/$2.status")" "$1"
}

id_of() { jq -r .run "$THERE/results/$1.out"; }
take_home() { cp -a "$THERE/home" "$REWIND_HOME"; }

follows() {
    expect 0 rewind replay --translate --json "$@"
    holds '.identical and .translated'
}

# Prints the step of the run's last output.
report_step() { rewind log "$1" --json | jq '.[-1].step'; }

test_ten_runs_have_the_same_events_and_machine() {
    left 0 run-1
    has err '^sum [0-9a-f]{16}$'
    has err '^[1-9][0-9]* alarms, worker [123] was last$'
    holds '.instructions == 0 and .steps > 6000'
    mv out first
    left 0 run-1-events
    holds 'any(.kind == "switch" and (.blocked | . == false or . == 0) and .pid == 100)'
    mv out first-events
    for number in {2..10}; do
        left 0 "run-$number"
        same "$(jq -c 'del(.recorded)' out)" "$(jq -c 'del(.recorded)' first)"
        cmp first-events "$THERE/results/run-$number-events.out"
    done
}

test_a_replay_is_the_same_from_every_keyframe() {
    left 0 replay
    holds '.identical and (.translated | not) and .keyframes >= 3'
    for step in $(jq '.keyframe_steps[]' out); do
        left 0 "from-$step"
        holds ".identical and .keyframe_steps[0] == $step"
    done
    for name in stressed after-looking; do
        left 0 "$name"
        holds .identical
    done
    holds '.keyframes == 0'
}

test_check_finds_sigpipe_under_pipefail() {
    left 1 check
    holds '.found and .cause == "schedule" and (.decisions | length) <= 4'
    take_home
    follows "$(jq -r .failing out)"
    left 0 check-replay
    holds '.identical and .outcome == "exited:1"'
    left 0 check-setup
    holds '.found | not'
}

test_a_fork_goes_another_way_from_a_step() {
    left 0 fork
    holds ".machine_hash != $(jq .machine_hash "$THERE/results/run-1.out")"
    left 0 fork-replay
    holds .identical
    left 125 fork-inside
    has err 'forked only at a step'
    take_home
    follows "$(id_of fork)"
}

test_every_ending_is_the_same_in_the_translator() {
    take_home
    while read -r status name outcome; do
        left "$status" "$name"
        holds ".outcome == \"$outcome\""
        follows "$(id_of "$name")"
    done <<<$'139 crash signaled:SIGSEGV\n124 deadlock deadlock\n124 timeout timeout\n0 host exited:0'
    same "$(cat "$THERE/artifacts/tmp/left")" behind
}

test_a_derivation_builds_as_in_nix() {
    local busybox
    busybox=$(command -v busybox)
    left 0 nix
    holds '.instructions == 0 and (.outputs | length) == 3'
    mv out built
    take_home
    follows "$(id_of nix)"
    export NIX_CONFIG="store = $PWD/store
build-users-group =
substituters =
sandbox-paths = /bin/sh=$busybox"
    unshare --user --map-root-user --mount true || skip "this host forbids Nix's sandbox"
    nix-build --no-out-link "$THERE/cases.nix" -A library >/dev/null
    jq -r '.outputs[] | "\(.path) \(.nar_hash)"' built | while read -r path hash; do
        same "$hash" "$(nix-store -q --hash "$path")"
    done
}

test_cpuid_is_the_models_and_hides_rdrand() {
    left 0 cpuid
    read -r _ _ _ features _ < <(grep '^1\.0 ' err)
    same "$((0x$features >> 28 & 5))" 1 # AVX, but not RDRAND
    take_home
    follows "$(id_of cpuid)"
}

test_a_guest_that_never_hands_off_is_reported() {
    left 124 spin
    has err 'computed for 1s without reaching another step'
    has err 'use --engine soft'
    left 1 found-then-spin
    has err 'the search stops, .* without reaching another step'
    holds '.found and .stopped'
    left 124 wall
    has err 'gave up at --wall-timeout'
    left 125 counted
    has err 'its time model is steps'
}

test_doctor_boots_a_guest_and_names_the_group() {
    left 0 doctor
    holds '.kvm.available and any(.checks[]; .name == "kvm" and .ok)'
    [ -e "$THERE/results/forbidden.status" ] || skip "nobody is forbidden there"
    left 125 forbidden
    has err 'usermod -aG kvm'
}

test_the_translator_goes_on_from_every_keyframe() {
    take_home
    for step in $(jq '.keyframe_steps[]' "$THERE/results/replay.out"); do
        follows "$(id_of run-1)" --from "$step"
    done
    follows "$(id_of run-1)" --stress 2
    refused 'recorded with engine kvm, not soft' rewind replay "$(id_of run-1)" --engine soft
    refused 'needs counts of instructions' rewind replay "$(id_of run-1)" --translate --bisect
}

blames_the_last_worker() {
    expect 0 rewind blame "$1" --at "$(report_step "$1")" --json last_worker
    holds ".[0] | .function == \"work\" and .line == $(line_of 'the last write')"
    same "$(cat err)" ""
}

test_an_export_opens_in_the_translator() {
    expect 0 rewind import "$THERE/busy.rwd"
    follows last
    holds ".events == $(jq .events "$THERE/results/replay.out")"
    blames_the_last_worker last
    mv out from-the-start
    expect 0 rewind shell last "$(report_step last)" -- cat /proc/100/comm
    same "$(cat out)" workload
    rm -rf "$REWIND_HOME"
    take_home
    blames_the_last_worker "$(id_of run-1)"
    same "$(jq '.[0] | .step, .tid' out)" "$(jq '.[0] | .step, .tid' from-the-start)"
}

# shellcheck disable=SC2016 # $pc is gdb's
test_gdb_goes_backwards_across_steps() {
    take_home
    local id step
    id=$(id_of run-1)
    step=$(report_step "$id")
    expect 0 rewind where "$id" "$step" --json
    holds "any(.frames[]; .line == $(line_of 'the report'))"
    rewind gdb "$id" "$step" --pid 100 -- -nx -batch -ex 'watch -l last_worker' -ex reverse-continue \
        -ex delete -ex 'break getppid' -ex reverse-continue -ex delete -ex 'x/i $pc' -ex 'stepi 30' \
        -ex 'reverse-stepi 30' -ex 'x/i $pc' >out 2>&1
    in_order 'Old value' "workload.c:$(line_of 'the last write')" getppid
    same "$(grep -c '^=> ' out) $(grep '^=> ' out | uniq | wc -l)" '2 1'
}

test_a_run_that_the_translator_cannot_follow_says_so() {
    left 0 aes
    take_home
    local id
    id=$(id_of aes)
    expect 1 rewind replay "$id" --translate
    has err 'depend on the real CPU'
    refused 'the translator cannot follow this run' rewind ps "$id" "$(report_step "$id")"
    refused 'the translator cannot follow this run' rewind where "$id" "$(report_step "$id")"
    expect 0 rewind where "$id" "$(rewind log "$id" --json | jq '.[0].step')"
    has err 'what is shown may already be wrong'
}

test_without_the_cpu_flag_a_run_replays_but_does_not_fork() {
    needs_no_cpu_flag
    expect 0 rewind import "$THERE/busy.rwd"
    expect 0 traced replay last
    has err 'replaying in the translator'
    has trace "$REWIND_HOME"
    lacks trace /dev/kvm
    refused 'neither the vmx nor the svm flag' traced fork last 100 --seed 1
    lacks trace /dev/kvm
}

hold_session || exit
run_tests

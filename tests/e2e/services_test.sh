#!/bin/bash
# What comes before the command, and searches that share it.
# shellcheck disable=SC2016 # the guest's shell expands what is in single quotes
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

run() { rewind run --root "$ROOT" --epoch "$EPOCH" --memory 128M "$@"; }
check() { rewind check --root "$ROOT" --epoch "$EPOCH" --memory 128M "$@"; }

TICKER='while :; do sleep 0.03; done'

test_helpers_come_in_order_and_leave_the_command_its_streams() {
    echo typed >input
    expect 0 run --stdin input --setup 'echo one; cat; echo 1 >/tmp/a' --setup 'echo 2 >>/tmp/a' \
        --service 'sleep 3; echo 3 >>/tmp/a; sleep 999' --ready 'echo try; grep 3 /tmp/a' \
        -- sh -c 'echo $$; cat /tmp/a -'
    same "$(xargs <out)" "100 1 2 3 typed"
    has err '^one$'
    lacks err try
    expect 0 rewind replay last --stress 1
    refused "recorded with setup" rewind replay last --setup true
}

test_each_failure_says_which_helper_failed() {
    expect 126 run --setup 'echo broken >&2; exit 3' -- echo ran
    has err "^broken"
    has err "not started: --setup '.*' exited with status 3"
    expect 126 run --service 'sleep 1; kill -SEGV $$' --ready false -- echo ran
    has err "not started: --service '.*' was killed by SIGSEGV"
    expect 126 run --ready 'echo refused; false' -- echo ran
    has err "two minutes of tries, --ready '.*' exited with status 1"
    same "$(grep -c '^refused' err)" 1
    expect 0 run --service 'sleep 1; exit 4' -- sleep 2
    has err "--service 'sleep 1; exit 4' exited with status 4"
    expect 2 check --setup false -- true
    has out "--setup 'false' exited with status 1"
    refused "empty" run --setup ' ' -- true
}

test_a_schedule_leaves_the_setup_alone() {
    local setup='for i in 1 2 3 4 5 6; do seq 100 | sort | tail -n 1; done' start
    expect 0 run --setup "$setup" --schedule 2 --speed 1 --io 1 -- sh -c "$setup"
    start=$(steps_of '.kind == "mark"')
    expect 0 rewind events last --json
    holds "map(select(.kind == \"hold\")) | length > 0 and all(.step > $start)"
    expect 0 run --setup "$setup" -- true
    same "$(steps_of '.kind == "mark"')" "$start"
}

test_a_deadlock_is_seen_beside_a_service_and_only_then() {
    expect 1 check --service "$TICKER" --json -- abba_deadlock
    holds '.outcomes.deadlock == 1'
    expect 0 run --setup 'mkfifo /tmp/f' --service 'sleep 5; echo late >/tmp/f' \
        -- sh -c 'cat /tmp/f | cat'
    same "$(cat out)" late
}

test_trials_are_forks_that_share_the_start_of_their_traces() {
    local setup='for i in $(seq 300); do head -c 300 /dev/urandom | od >&2; done' failing
    expect 1 check --setup "$setup" --jobs 3 --json -- pipefail_sigpipe.sh
    mv out found.json
    failing=$(jq -r .failing found.json)
    same "$(find "$REWIND_HOME/blobs" -type f -size +100k -size -600k | wc -l)" 1
    expect 0 rewind ls
    has out "^$failing.*fork of $(jq -r .passing found.json)"
    expect 1 check --setup "$setup" --jobs 1 --json -- pipefail_sigpipe.sh
    same "$(cat out)" "$(cat found.json)"
    expect 1 run --setup "$setup" --decisions found.json -- pipefail_sigpipe.sh

    expect 0 rewind gc
    expect 0 rewind export "$failing" --replayable -o failing.rwd
    REWIND_HOME=$PWD/elsewhere
    expect 0 rewind import failing.rwd
    expect 0 rewind replay "$failing"
}

test_a_hang_after_the_setup_is_cut_off_and_can_be_shared() {
    expect 1 check --setup true --vary clock --schedules 1 --json \
        -- sh -c 'a=$(date +%d); sleep 1; [ $a = $(date +%d) ] || while :; do :; done'
    holds '.outcomes.timeout == 1'
    expect 0 rewind export last -o hang.rwd
}

test_only_what_follows_a_line_or_step_is_varied() {
    local script='pipefail_sigpipe.sh || exit; printf "half "; echo way; true | true'
    expect 0 check --vary schedule --from-log '^half way$' --schedules 40 -- sh -c "$script"
    expect 0 run -- sh -c "$script"
    local whole step
    whole=$(rewind show last --json | jq -r .run)
    step=$(steps_of '.kind == "output"' | tail -n 1)
    expect 0 check --vary schedule --schedule-from "$step" --schedules 40 -- sh -c "$script"
    expect 1 rewind check --run "$whole" --schedule-from 1+5 --json
    holds ".passing == \"$whole\""
    expect 1 rewind check --run "$whole" --json
    holds ".passing == \"$whole\""

    refused "no line of the output matches 'never'" check --from-log never -- true
    refused "--from-log: .* not an extended regular" check --from-log '(' -- true
    refused "nothing left to vary" rewind check --run "$whole" --schedule-from end
    refused "recorded with seed" rewind check --run "$whole" --seed 4
    refused "takes the place of a command" rewind check --run "$whole" -- true
}

run_tests

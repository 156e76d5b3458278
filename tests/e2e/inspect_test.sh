#!/bin/bash
# Looking inside a run: ps, files, cat and artifacts.
# shellcheck disable=SC2016 # the guest's shell expands these
# shellcheck source=tests/e2e/lib.sh
source "$(dirname "$0")/lib.sh"

MODELS=(instructions:0 steps)

test_a_file_is_as_it_was_at_each_write() {
    local model wanted step
    for model in "${MODELS[@]}"; do
        expect 0 run --time-model "$model" -- sh -c 'for i in 1 2 3; do echo $i >>/tmp/f; done; rm /tmp/f'
        fingerprint >before
        wanted=
        for step in $(steps_of '.kind == "write"'); do
            same "$(rewind cat last $((step - 1)) /tmp/f | tr -d '\n')" "$wanted"
            wanted=$wanted$((${#wanted} + 1))
            same "$(rewind cat last "$step" /tmp/f | tr -d '\n')" "$wanted"
        done
        same "$wanted" 123
        refused 'at step 0: /tmp/f: No such file' rewind cat last 0 /tmp/f
        refused 'at step end: /tmp/f: No such file' rewind cat last end /tmp/f
        fingerprint | cmp - before
    done
}

test_a_call_that_is_under_way_changes_no_more() {
    expect 0 run -- sh -c ': >/bin/pool_test; unlink /bin/grep'
    local step
    step=$(steps_of '.path == "/bin/pool_test" and .kind == "open"')
    rewind cat last $((step - 1)) /bin/pool_test | cmp - "$ROOT/bin/pool_test"
    same "$(rewind cat last "$step" /bin/pool_test)" ""
    step=$(steps_of '.kind == "unlink"')
    rewind cat last $((step - 1)) /bin/grep | cmp - "$ROOT/bin/grep"
    refused 'No such file' rewind cat last "$step" /bin/grep
}

test_any_position_answers() {
    local model steps step
    for model in "${MODELS[@]}"; do
        expect 0 run --time-model "$model" --schedule 3 -- sh -c "$BUSY_SCRIPT"
        steps=$(rewind show last --json | jq .steps)
        for step in 0 0+500 $(seq 1 $((steps / 11)) "$steps") $((steps / 2))+9 "$steps"; do
            expect 0 rewind ps last "$step" --json
            holds 'all(.pid >= 100)'
        done
    done
    expect 0 rewind ps last 0 --json
    holds '. == []'
}

test_the_crashing_process_is_still_there() {
    expect 134 run --cwd /tmp -- scenarios crash
    expect 0 rewind ps last failure --json
    holds '.[0] | .pid == 100 and .ppid == 1 and .command == ["scenarios", "crash"] and .cwd == "/tmp"
        and (.threads | map([.name, .state, .waits_for])) ==
            [["scenarios", "running", null], ["waiter", "blocked", "pause for a signal"]]'
    expect 0 rewind cat last failure /proc/100/maps
    has out /bin/scenarios
    expect 0 rewind cat last failure /proc/100/status
    has out '^State:.R'
    has out '^SigPnd:.0+$'

    expect 143 run -- sh -c 'kill $$'
    expect 0 rewind ps last failure
    has out "100 +100 +1 +0 running +sh -c 'kill"
    expect 3 run -- sh -c 'exec 5>/tmp/held; exit 3'
    expect 0 rewind files last failure /proc/100/fd
    has out ' 5 -> /tmp/held$'
}

test_a_held_thread_is_seen_held() {
    expect 1 check --json -- nonatomic_counter
    local failing step
    failing=$(jq -r .failing out) step=$(jq '.decisions[0].step' out)
    expect 0 rewind ps "$failing" "$step" --json
    holds '[.[].threads[] | select(.state == "held")] | length == 1'
}

test_a_real_time_spinner_is_described_and_looked_past() {
    local model
    for model in "${MODELS[@]}"; do
        expect 124 run --time-model "$model" --timeout 1100ms -- scenarios spin
        has err 'thread 100 \(scenarios\): nothing: it is running'
        has err 'thread 101 \(waiter\): pause for a signal'
        for step in "$(steps_of '.kind == "output"')+20000" end; do
            expect 0 rewind ps last "$step" --json
            holds '.[0].threads | map(.state) == ["running", "blocked"]'
            same "$(rewind shell last "$step" -- echo here)" here
        done
    done
}

test_after_a_deadlock_or_a_failed_start() {
    expect 124 run -- sh -c 'mkfifo /tmp/p; cat /tmp/p; true'
    expect 0 rewind ps last failure
    has out 'blocked +cat /tmp/p +<- openat /tmp/p'
    refused 'not a regular file' rewind cat last end /tmp/p
    expect 126 run --user nobody-at-all -- true
    expect 0 rewind files last end /
    has out ' bin$'
}

test_after_memory_ran_out() {
    expect 137 run --memory 64M --artifact /tmp/note --out kept -- sh -c 'echo hi >/tmp/note; scenarios hog'
    same "$(cat kept/tmp/note)" hi
    expect 0 rewind ps last failure
    has out 'running +scenarios hog'
    same "$(rewind shell last end -- cat /tmp/note)" hi
    expect 137 run --memory 64M -- sh -c 'exec fallocate -l 40M /tmp/a & wait; fallocate -l 15M /tmp/b'
    same "$(rewind shell last end -- ls /tmp/a)" /tmp/a
}

test_cat_gives_any_bytes() {
    head -c 5000000 /dev/urandom >data
    expect 0 run --stdin data --cwd /tmp -- sh -c 'cat >big; ln -s /tmp/big link; ln -s no dangling'
    rewind cat last end link | cmp - data
    same "$(rewind cat last end big | head -c 3 | wc -c)" 3
    refused 'dangling: No such file' rewind cat last end dangling
    refused '/tmp is a directory' rewind cat last end /tmp
    refused 'not a regular file' rewind cat last end /dev/zero
    refused 'no process 4242' rewind cat last end big --pid 4242
    refused 'has no PATH' rewind cat last end
    refused 'takes `tar`' rewind cat last end big --archive zip
    expect 0 rewind files last end --json
    holds 'map([.name, .type, .size, .target]) == [["big", "file", 5000000, null],
        ["dangling", "symlink", 2, "no"], ["link", "symlink", 8, "/tmp/big"]]'
}

test_an_archive_holds_the_tree_and_is_always_the_same() {
    local long
    long=$(printf 'n%.0s' {1..150})
    expect 0 run --cwd /tmp -- sh -c "mkdir -p d/sub d/$long; cd d; echo one >b; ln b a; mkfifo p
        ln -s $long/$long l; echo two >$long/$long; echo x >\"\$(printf 'e\\033\\377')\"
        chown 3000000:7 b; chmod 4750 b"
    rewind cat last end /tmp/d/ --archive tar >first.tar
    TZ=Asia/Tokyo LC_ALL=C.UTF-8 rewind cat last end d --archive tar | cmp - first.tar
    tar --numeric-owner -tvf first.tar >list
    has list '^-rwsr-x--- 3000000/7 +4 .* d/a$'
    has list ' d/b link to d/a$'
    has list '^p.* d/p$'
    tar -xf first.tar --no-same-owner
    same "$(cat d/l d/b d/e*)" "$(printf 'two\none\nx')"
    rewind cat last end /proc/version --archive tar | tar -xO | grep -q '^Linux version'
    same "$(rewind cat last end / --archive tar | tar -t | grep '^./proc')" ./proc/
    expect 0 rewind files last end d --recursive
    has out " $long/$long\$"
    lacks out $'\033'
}

test_artifacts_come_out_whatever_the_outcome() {
    local script='mkdir -p a/b; echo 1 >a/1.xml; echo 2 >a/b/2.xml; echo 3 >3.xml; echo 4 >a/4.txt'
    expect 3 run --cwd /tmp --json -- sh -c "$script; exit 3"
    mv out plain
    expect 3 run --cwd /tmp --json --artifact '**/*.xml' --artifact /tmp/a/b --artifact 'no*' \
        --out o -- sh -c "$script; exit 3"
    cmp out plain
    has err 'no file matches no\*'
    same "$(cd o && find . -type f | sort | xargs)" './3.xml ./a/1.xml ./a/b/2.xml ./tmp/a/b/2.xml'
    expect 124 run --timeout 1s --artifact '/tmp/*' --out t -- sh -c 'echo t >/tmp/t; sleep 9'
    same "$(cat t/tmp/t)" t
    run --artifact '/tmp/*' --out p -- sh -c 'echo p >/tmp/p; poweroff -f' 2>err || true
    has err ' panic '
    same "$(cat p/tmp/p)" p
    refused 'go together' run --artifact x -- true
}

test_artifacts_never_leave_their_folder() {
    mkdir -p outside deep/o
    echo safe >outside/file
    ln -s "$PWD/outside" deep/o/d
    ln -s "$PWD/outside/file" deep/o/f
    expect 0 run --cwd /tmp --artifact '*' --artifact ../../etc/hosts --out deep/o -- sh -c \
        "mkdir d e; echo 1 >d/file; echo 2 >f; ln -s $PWD/outside e/away; ln -s /tmp/f e/copy"
    same "$(echo outside/* deep/*) $(cat outside/file)" "outside/file deep/o safe"
    same "$(cat deep/o/f deep/o/e/copy | xargs)" "2 2"
    same "$(find deep/o -type l)" deep/o/d
    has deep/o/etc/hosts localhost
    has err 'left out e/away: it is a link'
}

test_a_removed_working_directory_is_not_taken_for_the_root() {
    expect 0 run --cwd /root --artifact 'etc/*' --artifact /etc/group --out o -- rm -r /root
    has err 'no file matches etc/\*: the working directory /root is not there'
    same "$(find o -type f)" o/etc/group
    refused '/root is not there' rewind files last end
    refused '/root is not there' rewind cat last end etc/group
    expect 0 rewind cat last end /etc/group
    expect 0 rewind shell last end -- pwd
    same "$(cat out)" /
}

run_tests

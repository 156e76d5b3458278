#!/bin/bash
# Running a command: its streams, its inputs and every way for it to end.
# shellcheck disable=SC2016 # the guest's shell expands them
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

test_streams_and_status_pass_through() {
    expect 7 run -- sh -c 'echo to out; printf "to err" >&2; exit 7'
    same "$(cat out)" "to out"
    same "$(head -n 1 err)" "to err"
    has err '^rewind: run [0-9a-f]{16} exited:7 after [0-9]+ steps'
}

test_json_is_one_value_whatever_the_guest_prints() {
    expect 0 run --json -- echo $'not json \xff'
    holds '.outcome == "exited:0" and .steps > 0 and .instructions > 0 and .virtual_ns > 0'
    holds '(.run | test("^[0-9a-f]{16}$")) and (.machine_hash | test("^[0-9a-f]{64}$"))'
    has err 'not json'
}

test_a_signal_is_reported_with_its_thread() {
    expect 139 run -- sh -c 'kill -SEGV $$'
    has err 'thread 100 \(sh\): signal SIGSEGV'
    has err 'signaled:SIGSEGV'
}

test_a_fault_reaches_the_guest_whatever_signals_we_were_started_with() {
    echo 'int main(int count, char **words) { return 7 / (count - 1); }' | cc -x c -o divide -
    "$TOP/scripts/small-root" root ./divide
    expect 136 env --block-signal=FPE,SEGV,BUS,ILL "$REWIND" run --json --root root -- divide
    holds '.outcome == "signaled:SIGFPE"'
}

test_a_thread_can_exit_in_a_small_root() {
    printf '#include <pthread.h>\nint main(void) { pthread_exit(0); }' | cc -x c -pthread -o leave -
    "$TOP/scripts/small-root" root ./leave
    expect 0 rewind run --root root -- leave
}

test_a_deadlock_says_what_each_thread_waits_for() {
    expect 124 run -- sh -c 'mkfifo /tmp/pipe; cat /tmp/pipe; true'
    has err 'thread 100 \(sh\): .+'
    has err 'thread 10[1-9] \((cat|sh)\): .+'
    has err 'run [0-9a-f]+ deadlock'
    expect 0 rewind replay last
}

test_a_timeout_is_in_virtual_time() {
    expect 124 run --json --timeout 20ms -- sh -c 'while :; do :; done'
    holds '.outcome == "timeout" and .virtual_ns >= 20e6 and .virtual_ns < 40e6'
    expect 124 run --json -- sleep 7200
    holds '.outcome == "timeout" and .virtual_ns >= 3600e9'
    expect 0 run --json --wall-timeout 2m -- sleep 600
    holds '.virtual_ns >= 600e9'
}

test_running_out_of_memory_is_an_outcome() {
    expect 137 run --json --memory 64M -- awk 'BEGIN { s = "x"; for (;;) s = s s }'
    holds '.outcome == "out-of-memory"'
    has err '--memory 64M'
}

test_a_command_that_cannot_start_is_named() {
    expect 127 run -- no-such-command
    has err '^rewind: .*no-such-command'
    expect 126 run -- /etc/passwd
    has err '^rewind: .*/etc/passwd'
}

test_inputs_reach_the_guest() {
    printf 'a\0b' >input
    expect 0 run --cwd /etc --user nobody --cores 3 --env A='b c' --stdin input -- \
        sh -c 'echo "$PWD $(id -u) $(nproc) $A $(date +%s) $(wc -c)"'
    same "$(cat out)" "/etc 65534 3 b c $EPOCH 3"
    echo piped | expect 0 run --stdin - -- cat
    same "$(cat out)" piped
    expect 1 run -- test -t 1
    expect 0 run --tty -- sh -c 'test -t 0 && test -t 1 && test "$TERM" = xterm'
}

test_the_default_epoch_is_about_noon_tomorrow() {
    local before epoch
    before=$(date +%s)
    epoch=$(rewind run --root "$ROOT" -- date +%s)
    ((epoch % 86400 / 3600 == 12 && epoch / 86400 > before / 86400))
    ((epoch / 86400 <= $(date +%s) / 86400 + 1))
}

test_only_the_variables_asked_for_are_passed() {
    printf '\xef\xbb\xbf# comment\r\n\r\n  A="quoted" # kept\r\nB=file\r\nCOPIED\r\nUNSET\r\nC=' >vars
    COPIED=here SECRET=x expect 0 run --env B=flag --env-file vars -- env
    same "$(grep -vE '^(PATH|HOME)=' out)" $'A="quoted" # kept\nB=flag\nCOPIED=here\nC='
}

test_output_appears_before_the_run_ends() {
    "$REWIND" run --root "$ROOT" -- sh -c 'echo early; while :; do :; done' >live 2>err &
    local pid=$! status=0
    wait_for live early
    kill -TERM $pid
    wait $pid || status=$?
    same $status 143
    has err 'interrupted'
    expect 0 rewind ls --json
    holds '. == []'
    same "$(ls -A "$REWIND_HOME/unfinished")" ""
}

test_the_wall_timeout_gives_up_and_records_nothing() {
    expect 0 run -- true
    expect 124 run --wall-timeout 0.3s -- sh -c 'while :; do :; done'
    has err 'gave up at --wall-timeout'
    expect 0 rewind ls --json
    holds 'map(.command) == [["true"]]'
}

test_a_closed_or_slow_reader_does_not_change_the_run() {
    run -- seq 100000 >whole
    local expected
    expected=$(fingerprint)
    rm -r "$REWIND_HOME"/{runs,last}
    run -- seq 100000 | head -n 1
    same "$(fingerprint)" "$expected"
    run -- seq 100000 | (sleep 1 && cmp - whole)
    same "$(fingerprint)" "$expected"
    run -- seq 100000 >&- 2>&-
    same "$(fingerprint)" "$expected"
}

test_a_guest_never_writes_to_the_host() {
    cp -a "$ROOT" root
    tar --sort=name -cf before.tar root
    expect 0 rewind run --root root -- sh -ec \
        'echo x >>/etc/passwd; touch /new; chmod 0 /etc/group; rm /bin/grep; mv /bin/bash /tmp; sync'
    tar --sort=name -cf - root | cmp - before.tar
    expect 0 rewind run --root root -- sh -ec 'test ! -e /new; test -e /bin/grep'
    (cd "$REWIND_HOME/images" && for image in $(compgen -G '[0-9a-f]*'); do
        [ ! -f "$image" ] || same "$(sha256sum <"$image" | cut -c1-64)" "${image:0:64}"
    done)
}

test_statistics_are_name_value_lines() {
    expect 0 run --stats -- true
    has err '^touched_bytes [1-9][0-9]*$'
}

run_tests

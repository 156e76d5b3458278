#!/bin/bash
# Real gdb against the server.
# shellcheck disable=SC2016 # gdb expands its own variables
# shellcheck source=tests/debug/lib.sh
. "$(dirname "$0")/lib.sh"

test_a_deadlock_with_the_cpu_idle() {
    scene deadlock 124
    drive end --pid 100 -- 'thread apply all bt' 'thread apply all print mine' 'info proc mappings'
    in_order "$(place_of 'second lock site')" "$(place_of 'first lock site')" '= 8$' '= 7$' stack
}

test_steps_forwards_then_backwards() {
    scene busy 0
    for seed in 1 2 3; do
        SEED=$seed drive 0 --no-kernel -- 'tbreak churn' continue "source $TOP/tests/debug/steps.py"
        has out '^[0-9]+ steps went back as they came'
    done
}

test_a_breakpoint_is_met_as_often_both_ways() {
    scene busy 0
    drive 0 --no-kernel -- 'break twice' 'ignore 1 9999' continue 'info breakpoints' \
        continue reverse-continue reverse-continue 'info breakpoints'
    in_order 'received signal SIGUSR1' 'already hit 400 times' 'exited normally' \
        'received signal SIGUSR1' '(reverse-execution|end of recorded) history' 'already hit 800 times'
}

test_watchpoints_have_no_limit() {
    scene writes 0
    local watches=()
    for i in {1..20}; do watches+=("watch table[$i]"); done
    drive "$PAUSE" --no-kernel -- "${watches[@]}" 'watch -l *(char (*)[9000])&table[39 * 4096]' \
        'set print elements 4' reverse-continue delete 'watch text' reverse-continue bt delete \
        'rwatch inherited' continue
    in_order 'Hardware watchpoint 21' 'New value' "$(place_of 'in the table')" \
        "^#[0-9].*$(place_of 'kernel write')" 'Value = 3' "$(place_of 'same value')"
}

test_a_change_lasts_only_in_the_fork() {
    scene decides 1
    local expected
    expected=$(fingerprint)
    drive "$PAUSE" --no-kernel -- 'set var apart[0] = 6' 'print apart[0]' continue 'monitor when' \
        'break decides' reverse-continue 'print apart[0]'
    in_order '= 6$' '^apart is 6' 'exited with code 6' 'in a fork' 'changes are undone' '= 1$'
    drive "$PAUSE" --no-kernel -- "tbreak $(place_of reports)" continue 'print twice(21)' \
        'print $xmm3.v2_int64[1] = 5' stepi 'print $xmm3.v2_int64[1]' continue continue
    in_order '= 42$' '= 5$' '= 5$' '^apart is 1' 'exited with code 01'
    same "$(fingerprint)" "$expected"
    same "$(rewind ls | grep -c .)" 1
}

test_commands_go_to_the_chosen_thread() {
    scene deadlock 124
    drive end --no-kernel -- 'thread 1' 'thread apply 2 echo' 'set $r15 = 77' \
        'maintenance flush register-cache' 'print $r15'
    has out '= 77$'
    drive end --no-kernel -- 'info threads' 'thread 2' reverse-stepi 'print $_thread' \
        'thread apply all bt' 'thread apply 1 echo' reverse-stepi 'print $_thread'
    in_order '= 2$' '= 2$'
}

test_a_change_averts_a_crash() {
    build cleared.c 0
    expect 139 on_host -- ./program
    drive failure --no-kernel -- 'set $rax = &value' 'set var extra = 100' continue
    in_order '^took 142' 'exited normally'
}

test_the_guest_sees_no_breakpoint() {
    scene decides 1
    drive 0 --no-kernel -- 'x/xb twice' 'break twice' 'break decides' 'watch mine' continue \
        delete 'break exit' continue continue continue
    has out 'exited with code 01'
    lacks out 'does not repeat'
}

test_follows_an_exec() {
    scene replaces 1
    drive "$PAUSE" --no-kernel -- 'break decides' continue bt delete reverse-continue
    in_order 'is executing new program' '^#0  decides' '(reverse-execution|end of recorded) history'
}

test_the_kernel() {
    scene decides 1
    drive 0 -- 'break __x64_sys_exit_group' continue bt stepi reverse-stepi 'info symbol $pc' \
        'print init_task.pid' delete 'break decides' reverse-continue
    in_order '^#0  __x64_sys_exit_group .*kernel/exit.c' do_syscall_64 \
        '^__x64_sys_exit_group.* in section' '= 0$' 'Breakpoint 2, decides'
    scene deadlock 124
    drive end --kernel -- 'info threads' 'thread apply all bt'
    in_order '"CPU"' 'in futex_wait .*kernel/futex'
}

# listens ADDRESS: serves the last run to a gdb that knows only what was printed.
listens() {
    rm -f address # or the last server's might be read before this one has emptied it
    rewind gdb last failure --listen "$1" >address 2>err &
    wait_for address '^target remote '
    gdb -nx -batch -ex "$(cat address)" -ex bt -ex 'break take' -ex reverse-continue >out 2>&1
    wait $!
    in_order "^#0 .*$(place_of crashes)" 'Breakpoint 1, take'
}

test_serves_an_editor() {
    build cleared.c 0
    expect 139 on_host -- ./program
    rm program
    listens 0
    has address '127\.0\.0\.1:[0-9]+'
    listens "$PWD/socket"
    [ ! -e socket ] || fail "the socket is left"
    refused loopback rewind gdb last failure --listen 192.0.2.1:1234
    refused 'cannot start no-such-gdb' rewind gdb last failure --gdb no-such-gdb
    refused 'no process 999' rewind gdb last failure --pid 999
    expect 7 rewind gdb last failure --no-kernel -- -batch -ex 'quit 7'
}

test_nonsense_packets_do_no_harm() {
    build cleared.c 0
    expect 139 on_host -- ./program
    rewind gdb last failure --listen "$PWD/socket" >address 2>err &
    wait_for address '^target remote '
    python3 "$TOP/tests/debug/packets.py" socket
    wait $!
}

run_tests

#!/bin/bash
# `rewind shell`, with pipes and with a terminal.
# shellcheck disable=SC2016 # the guest's shell expands these
# shellcheck source=tests/e2e/lib.sh
source "$(dirname "$0")/lib.sh"

test_one_command_with_its_streams_and_status() {
    local model
    head -c 3000000 /dev/urandom >data
    for model in instructions:0 steps; do
        expect 0 run --time-model "$model" --cwd /etc --env A=b --user 7:8 -- true
        expect 9 rewind shell last end -- sh -c 'echo $A $PWD $(id -u) $(id -g); echo e >&2; exit 9'
        same "$(cat out) $(cat err)" "b /etc 7 8 e"
        expect 0 rewind shell last 0 -- cat <data
        cmp out data
        expect 0 rewind shell last 0 -- head -c 1 <data
        same "$(echo 'echo $((6 * 7))' | rewind shell last end)" 42
        expect 137 rewind shell last end -- sh -c 'kill -9 $$'
        expect 0 rewind shell last end -- sh -c '(while :; do :; done) & sleep 0.01; yes >&2 & true'
    done
    expect 127 rewind shell last end -- no-such-thing
    has err 'no-such-thing: command not found'
    expect 124 rewind shell last end --wall-timeout 3s -- sleep 100
}

test_the_job_stands_still_and_nothing_is_kept() {
    expect 124 run --timeout 1s -- sh -c 'while :; do echo >>/tmp/n; sleep 0.05; done'
    local step
    step=$(steps_of '.kind == "write"' | sed -n 3p)
    same "$(rewind shell last "$step" -- sh -c 'sleep 0.3; wc -l </tmp/n; rm /tmp/n')" 3
    same "$(rewind cat last "$step" /tmp/n | wc -l)" 3
    expect 0 rewind replay last
}

test_pid_takes_the_view_of_a_process() {
    local inner='hostname inner; mount -t tmpfs none /tmp; cd /tmp; echo mine >f; X=y exec scenarios crash'
    run --user 1000:1000 -- unshare -r -m -u -n -p -f sh -c "($inner); true" 2>err || true
    local step pid
    step=$(steps_of '.signal == "SIGABRT"')
    pid=$(rewind ps last "$step" --json | jq '.[] | select(.name == "scenarios") | .pid')
    expect 0 rewind shell last "$step" --pid "$pid" -- sh -c \
        'echo $X $PWD $(hostname) $(id -u) $(cat f) $(($$ < 100))'
    same "$(cat out)" "y /tmp inner 0 mine 1"
    same "$(rewind cat last "$step" f --pid "$pid")" mine
    same "$(rewind shell last "$step" -- sh -c 'echo $(hostname) $(id -u) $(ls /tmp)')" "rewind 1000"
    same "$(rewind shell last "$step" --pid 1 -- id -u)" 0
    refused 'no process 9999' rewind shell last "$step" --pid 9999 -- true
}

test_a_root_without_a_shell() {
    mkdir bare
    cp "$BUILD/tests/e2e/scenarios" bare
    expect 134 rewind run --root bare -- /scenarios crash
    same "$(echo 'ls / | grep scenarios' | rewind shell last failure)" scenarios
    same "$(rewind shell last failure --pid 100 -- cat /proc/100/comm)" scenarios
    same "$(rewind shell last 0 -- /bin/sh -c 'echo hi')" hi
    expect 127 rewind shell last 0 -- no-such-thing
}

test_a_terminal_with_resizing_and_ctrl_c() {
    expect 0 run -- true
    python3 - <<'END'
import fcntl, os, pty, select, struct, sys, termios

def resize(rows, columns):
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

def await_text(wanted):
    seen = b""
    while wanted not in seen:
        if not select.select([master], [], [], 60)[0]:
            sys.exit(f"no {wanted} in {seen}")
        seen += os.read(master, 4096)

child, master = pty.fork()
if child == 0:
    os.read(0, 1)
    script = 'a=$(stty -g); "$REWIND" shell last end; echo status $? $([ $a = $(stty -g) ] && echo sane)'
    os.execlp("sh", "sh", "-c", script)
resize(31, 97)
os.write(master, b"\n")
await_text(b"# ")
os.write(master, b"stty size\r")
await_text(b"31 97")
os.write(master, b"sh -c 'trap \"stty size\" WINCH; echo $((1+1))go; while :; do :; done'\r")
await_text(b"2go")
resize(40, 120)
await_text(b"40 120")
os.write(master, b"\x03")
await_text(b"# ")
os.write(master, b"echo was $?; exit 5\r")
await_text(b"status 5 sane")
END
}

run_tests

#!/bin/bash
# Who gets at the debuggers, which files they show, and what they send.
# shellcheck source=tests/debug/lib.sh
. "$(dirname "$0")/lib.sh"

listen() {
    rm -f address
    rewind gdb last failure --no-kernel --listen 0 >address 2>server.err &
    SERVER=$!
    trap 'kill "$SERVER" 2>/dev/null || true' EXIT
    wait_for address '^target remote '
}

# attach COMMAND...: a gdb that knows only what was printed.
attach() {
    local words=(-nx -batch -ex "$(cat address)")
    for command; do words+=(-ex "$command"); done
    gdb "${words[@]}" >out 2>&1 || true
    wait "$SERVER"
}

# Moves the last run to another home.
import_it() {
    rewind export last --replayable --allow-secrets -o run.rwd
    REWIND_HOME=$(mktemp -d -p "$PWD")
    rewind import run.rwd
}

test_only_the_owner_may_attach() {
    [ "$(id -u)" = 0 ] || skip "it takes root to be two users"
    build cleared.c 0
    expect 139 on_host -- ./program
    listen
    local address
    address=$(sed 's/.* //; s|:|/|' address)
    # shellcheck disable=SC2016 # they are packets, and the inner shell's words
    setpriv --reuid 65534 --regid 65534 --clear-groups bash -c '
        printf "\$?#3f" >"/dev/tcp/$0"
        exec 3<>"/dev/tcp/$0" && printf "\$?#3f" >&3 && head -c 3 <&3' "$address" >out || true
    same "$(wc -c <out)" 0
    attach bt
    has out "$(place_of crashes)"
    has server.err 'refused a connection'
}

test_the_server_gives_out_only_the_files_of_the_run() {
    build cleared.c 0
    echo private | tee unread seen was_read >/dev/null
    expect 139 script '[ -e seen ]; cat was_read >written; exec ./program'
    listen
    attach "remote get $PWD/unread got-unread" "remote get $PWD/seen got-seen" \
        "remote get $PWD/was_read got-read" "remote get $PWD/written got-written"
    same "$(cat got-read got-written | uniq)" private
    same "$(echo got-*)" "got-read got-written"
}

test_an_imported_run_shows_none_of_the_importers_sources() {
    local name
    mkdir mine
    for name in "$PWD/mine/key.c" mine/key.c /nowhere/key.c "/../../../..$PWD/mine/key.c"; do
        rm -f mine/key.c key.c
        printf '#line 1 "%s"\nint main(void) { return *(volatile int *)0; }\n' "$name" >main.c
        gcc -g -o program main.c
        expect 139 on_host -- ./program
        import_it
        echo PRIVATE | tee mine/key.c key.c >/dev/null
        expect 0 rewind where last failure --json
        holds '.frames[0].file | endswith("key.c")'
        lacks out PRIVATE
        drive failure --no-kernel -- frame 'list 1,1' echo
        has out ' main \(\)'
        lacks out PRIVATE
        listen
        attach frame 'list 1,1'
        has out ' main \(\)'
        lacks out PRIVATE
    done
}

test_an_imported_run_shows_its_own_sources_and_libraries() {
    printf 'void plug(int at) {\n*(volatile int *)(long)at = 1; }\n' >plugin.c
    gcc -g -shared -fPIC -o plugin.so plugin.c
    build scenes.c 0 "-ffile-prefix-map=$PWD=."
    expect 139 script 'cat plugin.c scenes.c >/dev/null; exec ./program plugin'
    import_it
    rm plugin.so program
    echo PRIVATE >plugin.c
    drive failure --no-kernel -- frame up
    in_order 'volatile int' '^#1 .*scenes.c' '^[0-9]+\s+run\(3\)'
    lacks out 'without debug information'
    drive 0 --no-kernel -- 'set breakpoint pending on' 'break plug' continue
    has out 'Breakpoint 1, plug'
}

test_an_imported_run_loads_none_of_the_importers_debug_files() {
    build cleared.c 0 -gsplit-dwarf
    expect 139 on_host -- ./program
    expect 0 rewind where last failure
    has out 'box = 0x'
    import_it
    expect 0 rewind where last failure
    lacks out 'box = 0x'
    drive failure --no-kernel -- bt
    lacks out 'box=0x'

    command -v dwz >/dev/null || skip "there is no dwz"
    build cleared.c 0
    cp program twin
    dwz -m "$PWD/shared.debug" program twin
    expect 139 on_host -- ./program
    expect 0 rewind where last failure
    has out 'box = 0x'
    import_it
    expect 0 rewind where last failure
    lacks out 'box = 0x'
    drive failure --no-kernel -- bt
    lacks out 'box=0x'

    REWIND_HOME=$PWD/home
    expect 139 script 'cat shared.debug >/dev/null; exec ./program'
    import_it
    rm shared.debug
    drive failure --no-kernel -- bt
    has out 'box=0x'
}

test_debuginfod_is_asked_openly_and_not_for_long() {
    build cleared.c 2
    strip program
    python3 -uc '
import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1])
clients = []
while True:
    clients.append(server.accept()[0])
    print(clients[-1].recv(100))' >requests &
    SERVER=$!
    trap 'kill "$SERVER"' EXIT
    wait_for requests '^[0-9]'
    DEBUGINFOD_URLS=http://127.0.0.1:$(head -n 1 requests)
    expect 139 on_host -- ./program
    rewind check --memory 256M --schedules 2 -- ./program >out || true
    has out SIGSEGV
    lacks requests buildid

    DEBUGINFOD_TIMEOUT=1 expect 0 rewind where last failure
    has err "sending build IDs .* to $DEBUGINFOD_URLS"
    has err 'too slow'
    has out 'program\+0x'
    # Later releases of the library repeat a request that has timed out.
    same "$(grep buildid requests | sort -u | wc -l)" 1
}

test_a_gdb_that_reads_no_xml() {
    build cleared.c 0
    expect 139 on_host -- ./program
    listen
    gdb -nx -batch -ex 'set remote target-features-packet off' -ex 'set remote threads-packet off' \
        -ex "$(cat address)" -ex bt -ex 'info threads' -ex 'break take' -ex reverse-continue \
        >out 2>&1
    lacks out 'too long'
    in_order "^#0 .*$(place_of crashes)" 'Thread [0-9.]+ \(program, ' 'Breakpoint 1, take'
}

test_lldb() {
    command -v lldb >/dev/null || skip "there is no lldb"
    build cleared.c 0
    expect 139 on_host -- ./program
    rewind gdb last 0 --no-kernel --listen 0 >address 2>server.err &
    wait_for address '^target remote '
    timeout 120 lldb --no-lldbinit --batch ./program -o "gdb-remote $(sed 's/.* //' address)" \
        -o 'breakpoint set -n take' -o continue -o 'thread list' -o bt -o 'frame variable' \
        -o next -o 'breakpoint delete 1' -o continue -k bt -k quit >out 2>&1 </dev/null
    wait $!
    in_order 'stop reason = breakpoint 1' 'thread #1: tid' 'frame #0: .*take' 'frame #1: .*cleared.c' \
        'box = 0x' 'SIGSEGV' "$(place_of crashes)"
}

run_tests

#!/bin/bash
# What fails in the shell fails in the guest, and the reverse: variables, input, dates and accounts.
# shellcheck disable=SC2016 # the guest's shell expands them
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/e2e/host_lib.sh
. "$(dirname "$0")/host_lib.sh"

# With the default epoch.
today() { rewind run --memory 256M "$@"; }

test_variables_are_passed_but_for_the_terminals_and_secrets() {
    export RUN_SLOW=1 CI=true NODE_OPTIONS=--trace-warnings ODD=$'a=b\nc'
    export TERM=one SSH_TTY=/dev/pts/1 API_TOKEN=hush-hush DATABASE_URL=pg://me:hush-hush@db/app
    expect 0 on_host -- env
    local line id
    for line in RUN_SLOW=1 CI=true NODE_OPTIONS=--trace-warnings ODD=a=b c "PWD=$(pwd -P)"; do
        has out "^$line$"
    done
    lacks out '^(TERM|SSH_TTY|REWIND_HOME)=|hush'
    same "$(grep -c withheld err)" 1
    has err 'withheld.* API_TOKEN.*--env NAME'
    has err 'withheld.* DATABASE_URL'
    lacks err hush
    id=$(last_id)
    ! grep -rq hush-hush "$REWIND_HOME" || fail "a secret was stored"

    TERM=two SSH_TTY=/dev/pts/2 API_TOKEN=another-one expect 0 on_host -- env
    same "$(last_id)" "$id"
    expect 0 on_host --env API_TOKEN -- env
    has out '^API_TOKEN=hush-hush$'
    lacks err API_TOKEN
    expect 0 run -- env
    lacks out RUN_SLOW
    lacks err withheld
}

test_a_make_around_rewind_lends_its_options_but_not_its_jobserver() {
    printf 'outer:\n\t+@"$$REWIND" run -m 256M -- make inner\ninner:\n\t@echo $(MAKEFLAGS)\n' >Makefile
    expect 0 make -s -j3 outer NAME=value
    has out '-j3.*NAME=value'
    lacks err jobserver
}

test_a_pipe_or_file_is_standard_input() {
    echo data | expect 0 run -- wc -c
    same "$(cat out)" 5
    local id
    id=$(last_id)
    echo data >data
    expect 0 run -- wc -c <data
    same "$(last_id)" "$id"
    expect 0 run --stdin data -- wc -c
    same "$(last_id)" "$id"
    { printf da && sleep 0.3 && echo ta; } | expect 0 run --stress 5 -- wc -c
    same "$(last_id)" "$id"

    seq 400000 >large
    expect 0 run -- md5sum <large
    same "$(cat out)" "$(md5sum <large)"
    expect 0 rewind replay last
    echo typed | expect 0 run --tty -- sh -c 'read -r word; echo "got $word"'
    has out '^got typed'
    expect 0 rewind replay last
}

test_every_way_of_waiting_for_input_finds_it() {
    seq 40000 >data
    cat >ways.py <<'END'
import fcntl, os, select, sys, termios

way, total = sys.argv[1], 0
if way == "count":
    assert fcntl.ioctl(0, termios.FIONREAD, bytes(4)) != bytes(4)
edges = select.epoll()
if way == "edge":
    edges.register(0, select.EPOLLIN | select.EPOLLET)
sink = os.open("sink", os.O_WRONLY | os.O_CREAT)
while True:
    assert way != "select" or select.select([0], [], [], 0)[0]
    if way == "edge" and edges.poll(1)[0][1] & select.EPOLLHUP:
        way = "plain"
    size = os.splice(0, sink, 1 << 20) if way == "splice" else len(os.read(0, 1 << 20))
    if not size:
        break
    total += size
print(total)
END
    for way in count select edge splice; do
        expect 0 on_host -- python3 -SI ways.py "$way" <data
        same "$(cat out)" "$(wc -c <data)"
    done
}

test_input_is_taken_only_as_far_as_it_is_read() {
    mkfifo silent
    expect 0 run -- true <>silent
    expect 0 run --tty -- true <>silent
    expect 124 run --wall-timeout 1s -- cat <>silent

    printf 'a\nb\n' | while read -r word; do run -- echo "$word"; done >out 2>err
    same "$(xargs <out)" "a b"
    expect 0 run -- head -n 1 < <(yes || true)
    same "$(cat out)" y
    expect 0 rewind replay last
}

test_a_writer_that_pauses_keeps_only_its_reader_waiting() {
    local text='read -r a; read -t 0.3 b; echo "$a $?"; cat'
    mkfifo progress
    # shellcheck disable=SC2094 # the writer goes on once the guest has
    { echo one && read -r line <progress && echo "$line" && sleep 0.5 && echo last; } |
        run --stress 2 -- bash -c "$text" 2>err | tee out | { head -n 1 >progress && cat >/dev/null; }
    same "$(xargs <out)" "one 142 one 142 last"
    expect 0 rewind replay last --stress 3
    expect 0 rewind replay last

    mkfifo silent
    expect 0 check --schedules 3 -- sh -c 'exec 3<&0; cat <&3 & sleep 0.5' <>silent
    has out 'All 4 runs passed'
    has err 'standard input.*</dev/null'
    expect 0 rewind replay last
}

test_every_trial_gets_the_input() {
    local text='read -r word; (true) & wait; [ "$word" = data ]'
    echo data | expect 0 check --schedules 6 -- sh -c "$text"
    has out 'All 7 runs passed'
    echo data | expect 0 check --schedules 6 --setup true -- sh -c "$text"
    has out 'All 7 runs passed'
    expect 0 rewind replay last
}

test_a_new_file_makes_its_directory_newer() {
    mkdir cases
    echo true >cases/good
    printf 'test: all.sh\n\tsh -e all.sh\nall.sh: cases\n\tcat cases/* >all.sh\n' >Makefile
    touch -d '1 hour ago' cases
    expect 0 make test
    expect 0 today -- make test
    touch -d '1 minute ago' all.sh
    echo false >cases/bad
    expect 2 today -- make test
    touch cases
    expect 0 rewind replay last
}

test_directories_have_their_dates_until_the_guest_changes_them() {
    mkdir -p outer/inner later
    touch outer/inner/file
    touch -d @1500000000.25 outer outer/inner later
    expect 0 script 'echo new >>outer/inner/file; stat -c %.2Y outer outer/inner
        touch outer/made; stat -c %Y outer; touch -d @946684800 outer/inner
        stat -c %Y outer/inner later'
    same "$(xargs <out)" "1500000000.25 1500000000.25 $EPOCH 946684800 1500000000"
    local step
    step=$(steps_of '.kind == "output"' | sed -n 1p)
    touch later
    expect 0 rewind export last --replayable -o run.rwd
    REWIND_HOME=$PWD/other
    expect 0 rewind import run.rwd
    expect 0 rewind replay last --stress 3
    expect 0 rewind fork last "$step" --seed 1
    same "$(rewind log last | tail -n 1)" 1500000000
}

test_an_hour_ago_is_today() {
    for zone in UTC0 FAR-14 FAR+12; do
        TZ=$zone expect 0 today -- sh -ec 'for shift in "-3 hours" "+3 hours"; do
            [ "$(date -d "$shift" +%F)" = "$(date +%F)" ]; done; date +%s'
        [ "$(cat out)" -gt "$(date +%s)" ] || fail "the run starts before now"
    done
}

# A Makefile that makes itself from a template, and so starts again until it is the newer one.
write_self_remaking_project() {
    printf '%s\n' 'test: ; @./nonatomic_counter' \
        'Makefile: template ; @[ "$(MAKE_RESTARTS)" != 3 ] && cp template Makefile' >template
    cp template Makefile
    cp "$BUILD/tests/e2e/nonatomic_counter" .
}

test_no_file_is_from_the_future() {
    write_self_remaking_project
    touch -d '+40 days' Makefile
    touch -r Makefile -d '+1 second' template
    local text='[ template -nt Makefile ]; make; [ Makefile -nt template ]'
    expect 0 today -- sh -ec "$text"
    lacks err future
    expect 0 rewind replay last

    mkdir project && cp -p Makefile template nonatomic_counter project
    expect 0 today --epoch "$EPOCH" --mount project:/src -- stat -c %Y /src/template
    same "$(cat out)" "$(stat -c %Y template)"
    expect 0 today --mount project:/src -w /src -- sh -ec "$text"
    tar --format=pax -cf project.tar -C project .
    expect 0 today --epoch "$EPOCH" --backdate --mount project.tar:/src -w /src -- sh -ec "$text"
}

test_the_recipe_works_on_a_later_checkout() {
    write_self_remaking_project
    expect 1 rewind check --memory 256M -- make -s
    grep -E '^  rewind (show|run) ' out >recipe
    touch -d '+40 days' Makefile
    touch -r Makefile -d '+1 second' template
    PATH=$BUILD:$PATH bash recipe 2>err >out || true
    has err '^rewind: run '
    lacks err 'future|Makefile\] Error'
}

test_localhost_has_both_addresses_for_a_client_too() {
    printf '127.0.0.1 localhost\n::1 localhost\n' >hosts
    expect 0 on_host --mount hosts:/etc/hosts -- python3 -SIc 'from socket import *
for flags in 0, AI_ADDRCONFIG:
    print(*[found[4][0] for found in getaddrinfo("localhost", 1, 0, SOCK_STREAM, 0, flags)])'
    same "$(xargs <out)" "::1 127.0.0.1 ::1 127.0.0.1"
}

test_a_user_from_a_directory_server_has_a_name() {
    unshare -U --map-user=54321 true 2>/dev/null || skip "this host forbids user namespaces"
    echo 'grace:hash:54321:54322:Grace:/home/grace:/bin/sh' >passwd
    echo 'navy:x:54322:others' >group
    expect 0 unshare -U --map-user=54321 --map-group=54322 env LD_PRELOAD=libnss_wrapper.so \
        NSS_WRAPPER_PASSWD=passwd NSS_WRAPPER_GROUP=group "$REWIND" run -m 256M -e LD_PRELOAD= \
        -- sh -c 'id -un; id -gn; getent passwd grace root'
    same "$(head -n 3 out | xargs)" "grace navy grace:x:54321:54322:Grace:/home/grace:/bin/sh"
    has out '^root:'
    expect 0 rewind replay last
}

test_a_snap_is_named_as_the_cause() {
    mkdir bin
    ln -s /usr/bin/snap bin/go
    local snapd=(--mount /usr/bin/false:/usr/bin/snap --mount bin:/snap/bin)
    expect 1 on_host "${snapd[@]}" -- sh -c 'PATH=/snap/bin; go test'
    has err '/snap/bin/go: is a snap.*/snap/NAME/current/bin'
    expect 2 rewind check -m 256M --schedules 1 "${snapd[@]}" -- /snap/bin/go test
    has out '/snap/bin/go: is a snap'
}

run_tests

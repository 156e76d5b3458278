#!/bin/bash
# A home that root is given, or that several hosts use.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=home.sh
. "$(dirname "$0")/home.sh"

RUN=(run --memory 128M --epoch "$EPOCH")

as_user() { setpriv --reuid 65534 --regid 65534 --clear-groups program/rewind "$@"; }

# With the folders `own` and `lib` in place of root's and /var/lib.
as_root() {
    # shellcheck disable=SC2016 # the inner shell expands these
    unshare --mount sh -ec 'mount --bind own ~root; mount --bind lib /var/lib; exec "$@"' \
        sh program/rewind "$@"
}

make_user() {
    [ "$(id -u)" = 0 ] || skip "this takes root"
    unshare --mount true || skip "this host forbids mount namespaces"
    mkdir -p program/guest user own lib
    cp "$REWIND" program
    cp "$(dirname "$REWIND")"/guest/{kernel,init} program/guest
    cp -a "$ROOT" root
    chmod -R a+rX .
    chown 65534:65534 user || skip "there is no other user"
    REWIND_HOME=$PWD/user/.local/share/rewind
}

listing() { find "$@" -printf '%p %U %s %T@ %C@\n' | sort; }

test_root_keeps_its_runs_out_of_a_users_home() {
    make_user
    local before
    before=$(listing user)
    expect 0 as_root "${RUN[@]}" --root root -- echo first
    same "$(grep -c "is user 65534's, so root uses .*/.local/share/rewind$" err)" 1
    same "$(listing user)" "$before"
    expect 0 as_root log last
    has out first

    expect 0 as_user "${RUN[@]}" --root root -- echo second
    before=$(listing user)
    REWIND_CACHE_SIZE=1 expect 0 as_root "${RUN[@]}" -- echo third
    expect 0 as_root gc
    expect 0 as_root log last
    has out third
    expect 0 as_root --complete log ''
    lacks err .
    same "$(listing user)" "$before"
    same "$(find own/.local/share/rewind/runs -type f -user 0 | wc -l)" 2
    expect 0 as_user "${RUN[@]}" -- true
    expect 0 as_user doctor --verify
}

test_root_has_a_home_whoever_owns_its_folder() {
    make_user
    chown 65534 own
    expect 0 as_root doctor --verify
    has err 'root uses /var/lib/rewind$'
    same "$(find own user -mindepth 1)" ""
    insist "no home was made" [ -e lib/rewind/format ]
}

test_root_does_not_follow_a_users_link_to_its_home() {
    make_user
    mkdir system
    ln -s ../system user/.local
    chown -h 65534 user/.local
    expect 0 as_root doctor --verify
    same "$(find system -mindepth 1)" ""

    mkdir user/chosen
    REWIND_HOME=user/chosen expect 0 as_root doctor --verify
    insist "root's own folder was passed over" [ -e user/chosen/format ]
}

test_root_works_on_a_users_run_as_that_user() {
    make_user
    local id before
    expect 0 as_root "${RUN[@]}" --root root -- echo first
    id=$(id_from as_user "${RUN[@]}" --json --root root -- echo second)
    expect 0 as_root log last
    has out second
    expect 0 as_root replay "$id"
    same "$(grep -c 'goes on as user 65534$' err)" 1
    expect 0 as_root fork "$id" 1 --seed 2
    same "$(find user ! -user 65534 -o -group 0)" ""
    expect 0 as_user replay last

    # Only root could date the file behind this link, which does not match its name.
    mkdir system
    echo text >system/file
    find "$REWIND_HOME/blobs" -type f -size +1M -exec ln -sf "$PWD/system/file" {} \;
    before=$(listing system)
    expect 125 as_root replay "$id"
    has err damaged
    same "$(listing system)" "$before"
}

test_a_home_with_roots_files_in_it_can_be_mended() {
    make_user
    expect 0 as_user "${RUN[@]}" --root root -- true
    expect 0 as_user "${RUN[@]}" -- true
    # Files are made again, and a folder cannot be.
    find "$REWIND_HOME"/{blobs,cache,files,images,last} -type f -exec chown 0:0 {} +
    expect 0 as_user "${RUN[@]}" --root root -- true
    expect 0 as_user "${RUN[@]}" -- true
    chown 0:0 "$REWIND_HOME/runs"
    expect 125 as_user "${RUN[@]}" --root root -- true
    has err "belongs to root: .sudo chown -R 65534:65534 $REWIND_HOME."
    chown -R 65534:65534 "$REWIND_HOME"
    expect 0 as_user "${RUN[@]}" --root root -- true
}

OTHER_HOST=00000000-0000-0000-0000-000000000000
ON_NFS=(env LD_PRELOAD="$BUILD/tests/e2e/libnetwork.so" ASAN_OPTIONS=verify_asan_link_order=0
    REWIND_CACHE_SIZE=1 "$REWIND" "${RUN[@]}" --root "$ROOT")

inputs() { find "$REWIND_HOME"/{images,files,unfinished} -type f | sort; }

test_nothing_is_trimmed_while_another_host_uses_the_home() {
    local before own
    "${ON_NFS[@]}" --wall-timeout 1m -- sh -c 'echo started; while :; do :; done' >started 2>&1 &
    wait_for started started
    own=$(ls "$REWIND_HOME/hosts")
    kill $!
    wait $! || true
    same "${own%.*}" "use.$(cat /proc/sys/kernel/random/boot_id)"

    # What a run on another host has before its record, with locks that cannot be seen from here.
    expect 0 "${ON_NFS[@]}" -- true
    expect 0 rewind remove "$(id_from rewind "${RUN[@]}" --json -- true)"
    touch "$REWIND_HOME"/{unfinished/.pending-abcdef,"images/$(printf %064d 0).erofs"}
    same "$(ls "$REWIND_HOME/hosts")" ""
    touch -d '23 hours ago' "$REWIND_HOME/hosts/use.$OTHER_HOST.abcdef"
    before=$(inputs)
    expect 0 "${ON_NFS[@]}" -- true
    same "$(inputs)" "$before"

    # It was killed. The commands of this host are known by their locks.
    touch -d '25 hours ago' "$REWIND_HOME"/hosts/*
    touch "$REWIND_HOME/hosts/$own"
    expect 0 "${ON_NFS[@]}" -- true
    same "$(ls "$REWIND_HOME/hosts")" "$own"
    same "$(inputs | grep -c '/files/\|\.pending-\|0\{64\}' || true)" 0
}

test_a_run_waits_for_another_host_that_is_trimming() {
    expect 0 "${ON_NFS[@]}" -- true
    local file=$REWIND_HOME/hosts/trim.$OTHER_HOST.abcdef
    # The file goes only when it is five minutes old.
    touch -d '297 seconds ago' "$file"
    expect 0 "${ON_NFS[@]}" --json -- echo after
    same "$(ls "$REWIND_HOME/hosts")" ""
}

run_tests

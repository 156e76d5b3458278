#!/bin/bash
# The README's commands on a newly installed Debian, as an ordinary user who may use sudo. Nothing
# is shared with this build, so each case compiles the kernel and runs all the quick tests.
#
# One release: ONLY=test_debian_13 tests/packaging/fresh_test.sh
# Each step's log and time stay in $BUILD/fresh/CODENAME. After a failure the system stays too.
# shellcheck disable=SC2016 # the shell in that system expands them
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"

SYSTEMS=${XDG_CACHE_HOME:-$HOME/.cache}/rewind/fresh

debian_system() { "$TOP/scripts/debian-system" "$1" "$SYSTEM" "${@:2}"; }
as_user() { debian_system user "$1"; }

# step NAME COMMAND...
step() {
    local began=$SECONDS status=0
    "${@:2}" >"$LOGS/$1.log" 2>&1 || status=$?
    echo "$1: $((SECONDS - began)) s, exit status $status" >>"$LOGS/times"
    [ "$status" = 0 ] || { tail -n 20 "$LOGS/$1.log" && echo "$1 failed: see $LOGS, and $SYSTEM"; }
    return "$status"
}

# new_system FOLDER CODENAME
new_system() {
    SYSTEM=$SYSTEMS/$1
    [ ! -e "$SYSTEM" ] || debian_system remove
    step "new-$1" debian_system make "$2"
    as_user '[ ! -e /dev/kvm ] && ! command -v gcc'
}

copy_source() {
    git -C "$TOP" ls-files -z | tar -c -C "$TOP" --null --files-from - |
        as_user 'mkdir rewind; tar -x -C rewind'
}

builds_and_finds_the_race() {
    step demo as_user 'cd rewind; make demo'
    has "$LOGS/demo.log" 'in take_job at .*pool.c:34'
    lacks "$LOGS/demo.log" '\.[ch]:[0-9:]+ .*warning: '
    step make-again as_user 'cd rewind; make'
    lacks "$LOGS/make-again.log" 'Debian packages'
}

# The tests of Nix and gdb are there for this release's versions, so none of them may be skipped.
passes_the_tests() {
    local status=0 name
    step test as_user 'cd rewind; make test' || status=$?
    as_user 'cat rewind/build/meson-logs/testlog-quick.json' >"$LOGS/testlog.json" || return
    for name in nix flake gdb; do
        jq --raw-output "select(.name | test(\"[ :]$name$\")) | .stdout" "$LOGS/testlog.json" >"$name.tap"
        has "$name.tap" '^ok '
        lacks "$name.tap" '# SKIP'
    done
    return "$status"
}

# It is installed before any compiler, which might bring a library that it forgot to ask for.
the_deb_works() {
    as_user 'cat >rewind.deb' <rewind.deb
    step install as_user 'sudo apt-get update; sudo apt-get install --yes --no-install-recommends ./rewind.deb'
    step run as_user '[ "$(id -u)" != 0 ]; rewind doctor; rewind run -- echo hello'
    has "$LOGS/run.log" '^hello$'
    step compiler as_user 'sudo apt-get install --yes --no-install-recommends gcc libc6-dev'
    step check as_user 'cp -r /usr/share/doc/rewind/examples/mylib .; cd mylib
        rewind check --setup make -- build/pool_test && exit 1 || [ $? = 1 ]
        rewind replay last'
    has "$LOGS/check.log" 'in take_job at .*pool.c:34'
}

from_nothing() {
    git -C "$TOP" rev-parse HEAD >/dev/null || skip "this source is not a git repository"
    "$TOP/scripts/debian-system" possible || skip "it needs root, or a range in /etc/subuid"
    local tested=yes
    LOGS=$BUILD/fresh/$1
    mkdir -p "$SYSTEMS"
    exec 9>"$SYSTEMS/$1.lock"
    flock 9
    rm -rf "$LOGS"
    mkdir -p "$LOGS"

    new_system "$1-source" "$1"
    copy_source
    builds_and_finds_the_race
    (passes_the_tests) || tested=no
    step packages as_user 'cd rewind; make packages'
    as_user 'cat rewind/build/packages/rewind_*.deb' >rewind.deb
    [ "$tested" = no ] || debian_system remove

    new_system "$1-deb" "$1"
    the_deb_works
    debian_system remove
    [ "$tested" = yes ] || fail "make test failed, or skipped a test of Nix or gdb"
}

test_debian_12() { from_nothing bookworm; }
test_debian_13() { from_nothing trixie; }

run_tests

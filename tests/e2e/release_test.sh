#!/bin/bash
# What a release stored, with its own kernel and init, opens and replays in this build.
# shellcheck disable=SC2016 # the guest's shell expands them
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/e2e/home.sh
. "$(dirname "$0")/home.sh"

RELEASE=9d30a63
if ! git -C "$TOP" cat-file -e "$RELEASE" 2>/dev/null; then
    echo "1..0 # SKIP this is not a clone with the release's commit"
    exit
fi
RELEASED=$("$TOP/tests/e2e/build-release" "$RELEASE") || exit

released() { REWIND=$RELEASED "$@"; }

# Fills the home with every kind of run, and lists their ids in the file `ids`.
record_with_the_release() {
    mkdir project
    seq 30000 >project/input
    touch -d '+40 days' project/input
    local looks='stat project project/input; ls -l project; id; md5sum' parent
    {
        released record -- sh -c "$BUSY_SCRIPT"
        released record --time-model steps -- sh -c "$BUSY_SCRIPT"
        released record --stdin project/input --mount project:/project -- sh -c "$looks"
        released record --stdin project/input --tty -- wc
        released record --io 3 --speed 2 --dir-order 5 --clock year -- sh -c "$BUSY_SCRIPT"
        released record --setup 'echo a >/a' --service 'sleep 9' -- cat /a
        released framed_record frames
        parent=$(released id_from rewind run -m 256M --json --stdin project/input -- sh -c "$looks")
        echo "$parent"
        released fork_of "$parent" 50 --seed 2
        released check -m 128M --json -- pool_test | jq -r '.passing, .failing' || true
    } >ids 2>err
    same "$(sort -u ids | grep -c '^[0-9a-f]\{16\}$')" 11
    rm -r project
}

test_a_home_replays_and_forks() {
    record_with_the_release
    local before id
    before=$(released runs)
    verified
    expect 0 record -- true
    expect 0 rewind remove last
    expect 0 rewind gc
    same "$(runs)" "$before"
    for id in $(<ids); do
        expect 0 rewind replay "$id"
        expect 0 rewind ps "$id" end
        same "$(rewind events "$id" --json)" "$(released rewind events "$id" --json)"
        expect 0 rewind replay "$(fork_of "$id" 1 --schedule 3)"
    done
    expect 0 rewind where "$(tail -n 1 ids)" failure
    has out 'pool\.c'
}

test_exported_runs_replay() {
    record_with_the_release
    local id
    for id in $(<ids); do
        expect 0 released rewind export "$id" --replayable
    done
    REWIND_HOME=$PWD/other
    for id in $(<ids); do
        expect 0 rewind import "$id.rwd"
        expect 0 rewind replay "$id"
    done
    verified
}

run_tests

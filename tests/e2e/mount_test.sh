#!/bin/bash
# --mount: more trees and single files in the guest.
# shellcheck disable=SC2016 # the guest's shell expands them
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

make_project() {
    mkdir -p project/sub other
    echo outer >project/a
    echo inner >other/b
    echo setting >conf
    tar -C other -czf other.tgz .
}

test_trees_files_and_archives_nest_in_any_order() {
    make_project
    expect 0 run --mount other:/src/sub/deep --mount conf:/src/a.conf --mount ./project/:/src/ \
        --mount other.tgz:/unpacked --mount other.tgz:/kept.tgz --mount other.tgz:/kept:file \
        --mount conf:/etc/group -w /src/new/place -- sh -ec 'pwd; cd /src
            cat a sub/deep/b a.conf /unpacked/b /etc/group; cmp /kept /kept.tgz; wc -c </kept
            echo more >>a.conf; rm a; wc -l <a.conf'
    same "$(xargs <out)" "/src/new/place outer inner setting inner setting $(wc -c <other.tgz) 2"
    same "$(cat conf project/a | xargs)" "setting outer"
    same "$(ls project)" $'a\nsub'
}

test_read_only_refuses_writes_but_not_in_a_mount_inside() {
    make_project
    expect 0 run --mount project:/src:ro,z --mount other:/src/new --mount conf:/conf:ro -- sh -c \
        'touch /src/x; echo >>/conf; touch /src/new/x && ls /src/new'
    same "$(grep -c 'Read-only file system' err)" 2
    same "$(xargs <out)" "b x"
}

test_a_run_keeps_its_mounts() {
    make_project
    expect 0 run --mount project:/src --mount conf:/conf:ro -- cat /src/a /conf
    expect 0 rewind show last --json
    holds '.inputs.mounts | map([.path, .file, .read_only]) ==
        [["/conf", true, true], ["/src", false, false]]'
    expect 0 rewind replay last --mount project:/src
    refused 'recorded with mount .* /src, not' rewind replay last --mount other:/src
    refused 'recorded with mount' rewind replay last --mount other:/usr
    has err 'drop --mount'
    rm -r project conf
    expect 0 rewind gc
    expect 0 rewind export last --replayable -o run.rwd
    REWIND_HOME=$PWD/elsewhere
    expect 0 rewind import run.rwd
    expect 0 rewind replay last
    expect 0 rewind cat last end /src/a
    same "$(cat out)" outer
}

test_the_home_stays_out() {
    echo here >file
    expect 0 run --mount .:/src -- sh -c 'cat /src/file; test ! -e /src/home'
    same "$(cat out)" here
}

test_bad_mounts_are_refused() {
    make_project
    refused 'not HOST:GUEST' run --mount project -- true
    refused 'not HOST:GUEST' run --mount project:src -- true
    refused 'nothing can be mounted on /' run --mount project:/src/.. -- true
    refused 'belongs to the guest' run --mount project:/proc -- true
    refused "'rx' is not one of" run --mount project:/src:rx -- true
    refused 'names /src twice' run --mount project:/src --mount other:/src/ -- true
    refused 'at most 7 mounts' run --mount=project:/{1..8} -- true
    refused 'cannot mount missing: .*No such file' run --mount missing:/src -- true
    refused 'not a regular file' run --mount project:/src:file -- true
    refused 'cannot mount a file on /etc' run --mount conf:/etc -- true
}

run_tests

#!/bin/bash
# A search in which no test ran, or no trial was made, does not say that all is well.
# shellcheck disable=SC2016 # make or the guest's shell expands these
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
# shellcheck source=tests/judge/runners_lib.sh
. "$TOP/tests/judge/runners_lib.sh"
export PATH=/usr/bin:/bin
unset MAKEFLAGS MAKELEVEL

rewind() { REWIND_HOME=$WORK/home "$REWIND" "$@"; }

make_stamped_project() {
    printf 'test: stamp\nstamp:\n\t./prog && touch stamp\nall: prog\n' >Makefile
    cp /bin/true prog
    make -s test
}

test_go_runs_a_test_whose_result_is_cached() {
    need go
    make_go_module
    expect 1 rewind run -- sh -c 'go test ./...'
    has out 'it has run in the guest'
    rewind events last --json | jq -r '.[] | select(.kind == "exec") | .arguments | @sh' >commands
    has commands /link
    lacks commands "/compile' .*'-p'"
}

test_make_with_nothing_to_do() {
    make_stamped_project
    untested "Nothing to be done for 'test'" make test
    untested "'stamp' is up to date" make stamp
    untested 'make starts no program' make -s test
    untested 'Nothing to be done' sh -c 'mkdir -p logs; make test | tee logs/make'
    searched sh -c 'make test && ./prog'
    searched sh -c 'make all; true & wait'
    expect 0 search --setup 'rm stamp' -- make all test
    expect 0 search --setup 'make test' -- true
    expect 0 search --allow-no-tests -- make test
}

test_a_helper_is_no_test() {
    need python3 perl
    make_stamped_project
    echo 'VERSION := $(shell perl -e "print 1")' >>Makefile
    untested 'Nothing to be done' make test
    untested 'Ran 0 tests' sh -c 'python3 -V && python3 -m unittest'
    searched sh -c './prog; python3 -m unittest; true'
}

test_every_report_says_why() {
    make_stamped_project
    expect 2 rewind check --all --junit r.xml --summary r.md -- make test
    has out '^The command did not run its tests, so nothing was searched\.$'
    has out 'make clean'
    has r.xml '<failure message="no test ran: make says'
    has r.md '^## rewind check: failed'
    for i in 1 2; do
        expect 2 search --shard $i/2 -- make test
        mv out $i.json
    done
    expect 2 rewind merge 1.json 2.json --junit merged.xml
    has out '^The command did not run its tests'
    has out 'make clean'
    has merged.xml '<failure message="no test ran: make says'
    expect 2 rewind merge 1.json 2.json --json
    holds '.untested | test("make clean")'
}

test_a_plain_program_may_print_anything() {
    searched sh -c 'printf "ok  \tm\t(cached)\nRan 0 tests in 0.000s\n\nOK\n[  PASSED  ] 0 tests.\n"'
}

test_a_search_without_a_trial_says_so() {
    local slow=(--memory 128M -- sh -c 'true & wait')
    expect 0 check --budget 1ns "${slow[@]}"
    has out '^All 2 runs passed\. The budget is used up'
    check --schedules 0 --shard 1/1 --json "${slow[@]}" >1.json
    expect 0 rewind merge 1.json
    has out 'No trial was made'
    expect 0 check --schedules 0 "${slow[@]}"
    has out 'Nothing was searched'
    for i in 1 2; do check --schedules 1 --shard $i/2 "${slow[@]}"; done >both
    same "$(grep -c 'Nothing was searched' both)" 1
}

test_junit_files_have_times() {
    local untimed='count((//testsuites | //testsuite | //testcase)[not(@time >= 0)])'
    expect 0 check --shard 1/1 --json --junit own.xml --memory 128M --schedules 0 -- \
        sh -c 'printf "rewind/1\tend\t1\t\tcase" >/dev/rewind; sleep 2'
    mv out 1.json
    expect 0 rewind merge 1.json --junit merged.xml
    for file in own.xml merged.xml; do
        same "$(xmllint --xpath "$untimed" $file) $(grep -c '<testcase' $file)" '0 2'
        has $file '<testsuites .* time="2\.[0-9]{3}"'
    done
}

run_tests

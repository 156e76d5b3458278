#!/bin/bash
# What `check` tells of a failure, and the examples that the manual sends people to.
# shellcheck disable=SC2016 # the guest's shell expands these
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"

small() { check --memory 128M --vary schedule "$@"; }

# build_example NAME: as /bin/NAME, and with its fix as /bin/NAME_fixed.
build_example() {
    cp -r "$TOP/examples/$1" .
    make -s -C "$1" BUILD=racy SDK="$TOP/sdk"
    cp -r "$1" fixed
    patch -s -d fixed -p1 <"$1/fix.patch"
    make -s -C fixed BUILD=fixed SDK="$TOP/sdk"
    "$TOP/scripts/small-root" "$ROOT" "$1/racy/$1_test" "fixed/fixed/$1_test=/bin/$1_fixed"
}

test_the_bank_loses_an_update_between_two_lines() {
    build_example bank
    expect 1 small --json --where -- bank_test
    holds '.failure | test("the books balance")'
    holds '.decisions | any((.file | endswith("bank.c")) and .line > 0
        and (.meanwhile.file | endswith("bank.c")) and (.stack | any(test("teller"))))'
    expect 1 small -- bank_test
    has out '^      in [a-z_]+ at .*bank\.c:[0-9]+'
    has out 'meanwhile, step [0-9+]+, thread 10[1-9].* memory that the held thread then'
    lacks out '#0 '
    expect 0 small --schedules 40 -- bank_fixed
}

test_the_config_is_rewritten_in_place() {
    local example=(--mount "$PWD/config:/src" --cwd /src)
    cp -r "$TOP/examples/config" .
    expect 0 run "${example[@]}" -- sh config_test.sh
    expect 1 small "${example[@]}" --property atomic-replace=app.conf -- sh config_test.sh
    has out 'already breaks atomic-replace'
    expect 1 small "${example[@]}" --json -- sh config_test.sh
    holds '.decisions | any(.file | endswith(".sh"))'
    patch -s -d config -p1 <config/fix.patch
    expect 0 small "${example[@]}" --schedules 40 --property atomic-replace=app.conf \
        --property no-read-while-written=app.conf -- sh config_test.sh
}

test_a_crash_and_a_deadlock_have_their_lines() {
    expect 1 small --where -- pool_test
    sed -n '/^How it fails/,$p' out >fails
    has fails 'in take_job at .*pool\.c:[0-9]+'
    has fails '#1 '
    expect 1 small --schedules 5000 -- abba_deadlock
    same "$(sed -n '/^How it fails/,$p' out | grep -c 'in .* at .*abba_deadlock\.c:')" 3
}

test_the_printed_commands_repeat_the_failure() {
    local status=0
    expect 1 rewind check --root "$ROOT" -m 128M --env "A=it's" -- \
        sh -c 'touch /tmp/x & sleep 1; test -e /tmp/x'
    has out 'long stall: thread 101 .* stands still for 1\.[0-9]+ s'
    has out '^  rewind run .* --epoch [0-9]+ '
    sed -n '/^Or on/,$ s/^  //p' out >again.sh
    PATH=$BUILD:$PATH bash again.sh 2>again || status=$?
    same $status 1
    has again "run $(sed -n 's/^  rewind replay //p' out) exited:1"
}

test_files_for_ci_are_valid_whatever_was_printed() {
    local text='<a>&"]]> ``` | \033[2J \377 \357\277\277 \001 @here'
    local script="printf 'rewind/1\tend\t0\t\t$text' >/dev/rewind; printf '$text\n'; exit 1"
    expect 2 small --junit ci/report.xml --summary ci/summary.md -- sh -c "$script"
    same "$(xmllint --xpath 'count(//testcase/failure)' ci/report.xml)" 2
    xmllint --xpath 'string(//failure)' ci/report.xml >body
    has body '^  <a>&"\]\]> '
    iconv -f UTF-8 -t UTF-8 ci/summary.md >/dev/null
    lacks ci/summary.md '[[:cntrl:]]'
    cmark-gfm --extension table ci/summary.md >html
    has html '<h2>rewind check: failed'
    same "$(grep -c '<td' html) $(grep -c '<pre' html)" '3 2'
    lacks html 'raw HTML'

    expect 0 small --json --junit /dev/stderr --summary summary.md -- true
    same "$(xmllint --xpath 'string(/testsuites/@failures)' err)" 0
    has summary.md 'check: passed'
}

run_tests

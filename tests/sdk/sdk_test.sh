#!/bin/bash
# The SDKs for C and the shell, and how Rewind reads their marks.
# shellcheck disable=SC2016 # the guest's shell expands these
# shellcheck source=tests/sdk/tour_lib.sh
. "$(dirname "$0")/tour_lib.sh"

add_shell_sdk() {
    cp "$TOP/sdk/shell/rewind.sh" "$TOP/tests/sdk/tour.sh" "$ROOT/bin"
}

# judged STATUS SCRIPT [FLAG]...
judged() {
    add_shell_sdk
    expect "$1" check --memory 128M --vary schedule "${@:3}" -- sh -c ". /bin/rewind.sh; $2"
}

test_c() {
    local strict=(-Wall -Wextra -Werror -pedantic -I"$TOP" "$TOP/tests/sdk/tour.c")
    cc -std=c99 -O2 "${strict[@]}" -o "$ROOT/bin/tour"
    does_nothing_here "$ROOT/bin/tour"
    tours tour.c run -- tour
    cc -DREWIND_DISABLE -include errno.h -include unistd.h "${strict[@]}" -o "$ROOT/bin/tour"
    expect 0 run -- tour
    same "$(steps_of '.kind == "mark"')" ""
}

test_shell() {
    add_shell_sdk
    does_nothing_here dash "$ROOT/bin/tour.sh"
    tours '' run -- /bin/tour.sh
    tours tour.sh run -- bash /bin/tour.sh
}

test_a_broken_assertion_shows_wherever_a_run_does() {
    add_shell_sdk
    expect 0 run --json -- /bin/tour.sh
    holds '.broken_assertions | length == 2'
    expect 0 rewind show last
    has out 'step [0-9]+, thread 10[1-9] .*unreachable "elsewhere" is reached at /bin/tour.sh'
    expect 0 rewind events last --from failure --to failure
    has out 'mark: always "bröken" is false'
}

test_an_assertion_that_breaks_unperturbed_ends_the_search() {
    judged 1 'true & wait; rewind_always sums false' --json
    holds '.found and .tried == 1 and .failing == .unperturbed and .passing == null'
    holds '.findings | map(.property) == ["assertion"]'
}

test_the_search_breaks_an_assertion_in_a_run_that_exits_well() {
    local script='echo 0 >/tmp/n
        add() { read n </tmp/n; rewind_point read; echo $((n + 1)) >/tmp/n; }
        add & sleep 0.01; add; wait; read n </tmp/n
        rewind_test_begin sum; rewind_always "none is lost" [ $n = 2 ]; rewind_test_end sum
        rewind_test_begin other; rewind_test_end other'
    judged 1 "$script" --junit report.xml
    has out 'always "none is lost" is false at sh, in the test "sum"'
    same "$(xmllint --xpath 'string(//testcase[failure][@classname="tests"]/@name)' report.xml)" sum
    same "$(xmllint --xpath 'count(//testcase[@name="other"][not(failure)])' report.xml)" 1
}

test_a_sometimes_that_no_run_satisfies_is_reported() {
    local script='true & wait; rewind_sometimes never false
        rewind_sometimes once false; rewind_sometimes once true'
    judged 0 "$script" --schedules 4 --json
    holds '.never_satisfied == ["never"]'
    judged 0 "$script" --schedules 4
    has out '"never", reached in 5 runs'
    lacks out '"once"'
}

test_other_marks_are_left_alone() {
    judged 0 'echo hello >/dev/rewind; printf "rewind/2\talways\t0\t\tx" >/dev/rewind
        printf "rewind/1\tnew\t0\t\tx" >/dev/rewind; printf "rewind/1\talways\t0" >/dev/rewind'
}

run_tests

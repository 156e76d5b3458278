#!/bin/bash
# `rewind suite` searching the schedules of tests in Go.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
# shellcheck source=tests/suite/lib.sh
. "$TOP/tests/suite/lib.sh"
# shellcheck source=tests/suite/go/lib.sh
. "$TOP/tests/suite/go/lib.sh"

test_a_send_on_a_closed_channel_is_found_with_no_options() {
    take send_on_closed
    expect 1 suite --json -- go test .
    holds_for TestSubmit '.cause == "schedule" and .assertion.line == 27 and .tried < 100 and
        (.assertion.text | test("send on closed channel"))'
    rewind replay "$(field_of TestSubmit failing)"
    expect 0 suite --env FIXED=1 -- go test .
}

test_parallel_tests_and_subtests_race_side_by_side() {
    take mixed
    expect 1 suite --vary schedule --json -- go test ./together
    holds_for TestSubtests '.cause == "schedule" and .assertion.line == 14'
    holds 'any(.tests[]; .cause == "schedule" and (.polluters | length == 1))'
}

test_gotestsum_sees_what_it_expects() {
    need gotestsum
    take mixed
    expect 0 suite --schedules 0 --json -- sh -c \
        'gotestsum --format testname ./order | grep "^DONE 5 tests"'
    holds '.counts.passed == 3'
}

run_tests

#!/bin/bash
# `rewind suite` with pytest and unittest.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
# shellcheck source=tests/suite/lib.sh
. "$TOP/tests/suite/lib.sh"

export PATH=/usr/bin:$PATH PYTHONDONTWRITEBYTECODE=1
take() { cp "$TOP/tests/suite/python/$1" .; }

test_pytest_under_make_names_the_polluter() {
    take test_cache.py
    printf 'test:\n\tPYTHONPATH=. pytest-3 -x -q -p no:cacheprovider test_cache.py\n' >Makefile
    expect 1 suite --vary order --json -- make test
    holds '.counts == {flaky: 1, failed: 0, passed: 2, skipped: 0}'
    holds_for is_the_checkout '.cause == "order" and .confirmed and .assertion.line == 27 and
        .polluters == ["test_cache.py::test_root_exists_in_a_scratch_folder"]'
    fails_natively test_root_is_the_checkout
    rewind replay "$(field_of is_the_checkout failing)"
}

test_a_date_is_found_with_no_options() {
    take test_partial_date.py
    expect 1 suite --junit report.xml --summary summary.md -- python3 -m unittest test_partial_date
    has out '^Flaky \(clock\): .*test_missing_day_is_todays'
    has out 'ValueError: day is out of range'
    xmllint --noout report.xml
    has report.xml '<failure message="flaky, by clock: ValueError'
    has summary.md '^## rewind suite: 1 flaky'
    expect 0 suite --env FIXED=1 --budget 2s -- python3 -m unittest test_partial_date
}

test_a_fixture_that_fails_in_another_order_is_no_pass() {
    take test_teardown.py
    expect 1 suite --vary order --json -- python3 -m unittest test_teardown
    holds '.counts.passed == 2 and .problems == []'
    holds_for outside '(.assertion.text | test("^tearDownModule ")) and (.polluters | length == 2)'
    sh -c "$(field_of outside native_command)" 2>native || true
    has native 'ERROR: tearDownModule'
}

test_no_test_is_no_pass() {
    expect 2 suite --junit report.xml -- true
    has out 'rewind check -- true'
    has report.xml 'failures="1"'
    expect 2 suite --json -- true
    has err 'no test runner .*rewind check'
    expect 2 suite -- python3 -m unittest
    has out 'it ran no test'
    take test_partial_date.py
    expect 2 suite --schedules 0 -- sh -c 'python3 -m unittest test_partial_date; exit 3'
    has out 'exited:3, although no test failed'
}

run_tests

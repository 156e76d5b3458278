#!/bin/bash
# `rewind suite` with unittest, in searches that take a minute.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
# shellcheck source=tests/suite/lib.sh
. "$TOP/tests/suite/lib.sh"

export PATH=/usr/bin:$PATH PYTHONDONTWRITEBYTECODE=1
take() { cp "$TOP/tests/suite/python/$1" .; }

test_each_cause_is_told_apart() {
    take test_mixed.py
    expect 1 suite --vary schedule,seed,order --json -- python3 -m unittest test_mixed
    holds_for test_a '.verdict == "passed" and (.varied | index("schedule") | not)'
    holds_for test_b '.cause == "order" and .polluters == [] and
        .prerequisites == ["test_mixed.Mixed.test_a_registers"]'
    holds_for test_c '.verdict == "failed" and .assertion.text == "AssertionError: 1 != 2"'
    holds_for test_d '.verdict == "skipped"'
    holds_for test_e '.cause == "seed"'
    holds_for test_f '.cause == "schedule" and (.decisions | length > 0)'
    holds_for test_g '.verdict == "passed"'
    fails_natively test_b_is_brittle
}

run_tests

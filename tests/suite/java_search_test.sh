#!/bin/bash
# `rewind suite` searches the schedules of a JUnit test.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
# shellcheck source=tests/suite/lib.sh
. "$TOP/tests/suite/lib.sh"
# shellcheck source=tests/suite/java/lib.sh
. "$TOP/tests/suite/java/lib.sh"

test_a_lost_update_is_found_with_no_options() {
    compile MeterTest
    expect 1 suite --json -- java -jar $CONSOLE -cp $CLASSES -c shop.MeterTest
    holds_for countsEveryRequest '.cause == "schedule" and (.decisions | length > 0)'
    holds_for startsAtZero '.verdict == "passed" and (.varied | index("schedule") | not)'
}

test_the_mended_update_passes() {
    compile MeterTest
    expect 0 suite --env FIXED=1 --vary schedule --json -- \
        java -jar $CONSOLE -cp $CLASSES -c shop.MeterTest
    holds_for countsEveryRequest '.varied == ["schedule"] and .tried > 100'
}

run_tests

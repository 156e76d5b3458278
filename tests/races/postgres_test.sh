#!/bin/bash
# The lost update in examples/stock, with the host's PostgreSQL as a service.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
export PATH=/usr/bin:/bin

check_stock() {
    env -C "$TOP/examples/stock" "$REWIND" check --setup './database create' \
        --service './database serve' --ready 'pg_isready -h localhost' --vary schedule --json "$@"
}

test_a_lost_update_is_found_with_one_start_of_the_database() {
    expect 1 check_stock -- pytest-3 -q
    holds '.found and .cause == "schedule"'
    local passing
    passing=$(jq -r .passing out)
    expect 0 rewind log last
    has out 'assert (15|9) == 14'
    same "$(grep -c 'ready to accept connections' out)" 1

    # Every trial is a fork, from a step at which the database was up.
    local up
    up=$(steps_of '.kind == "output" and (.text | test("ready to accept"))')
    expect 0 rewind ls --json
    holds "map(select(.run != \"$passing\")) | length > 0 and all(.fork.step > $up)"
    expect 0 rewind replay last
}

test_locking_the_row_passes() {
    expect 0 check_stock --setup 'patch -p1 <fix.patch' --from-log '^collected' --schedules 32 \
        -- pytest-3
    holds '.found == false and .runs == 33'
}

run_tests

#!/bin/bash
# Aiming at the lines of every version of CPython that Rewind knows, as conda-forge builds it.
# shellcheck source=tests/e2e/conda_lib.sh
. "$(dirname "$0")/../e2e/conda_lib.sh"
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
# shellcheck source=tests/languages/aimed_lib.sh
. "$(dirname "$0")/aimed_lib.sh"

check_version() {
    from_conda "$1"
    python3 "$TOP/tests/debug/python/opcodes.py" >row
    grep -A8 -F "$(head -1 row)" "$TOP/src/debug/python/opcodes.h" | diff - row
    finds_the_lost_update --where
}

test_3_9() { check_version python=3.9; }
test_3_10() { check_version python=3.10; }
test_3_11() { check_version python=3.11; }
test_3_12() { check_version python=3.12; }
test_3_13() { check_version python=3.13; }
test_3_13_free_threaded() { check_version python-freethreading=3.13; }
test_3_14() { check_version python=3.14; }
test_3_14_free_threaded() { check_version python-freethreading=3.14; }

test_a_handover_survives_stress() {
    finds_the_lost_update --where
    expect 0 rewind replay "$(jq -r .failing out)" --stress 1
}

# Since 3.10 no thread is switched between these loads and this store.
test_no_switch_is_made_up() {
    from_conda python=3.12
    edit 's/after_fee\(self.balance - amount\)/self.balance - amount - 1/'
    expect 0 on_wallet check --vary schedule --schedules 32
}

run_tests

#!/bin/bash
# `rewind suite` with the test runner of Node.js itself.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
# shellcheck source=tests/suite/lib.sh
. "$TOP/tests/suite/lib.sh"

test_every_kind_of_ending_is_reported() {
    need node
    cp "$TOP"/tests/suite/node/builtin/{kinds,broken}.test.js .
    expect 2 suite --schedules 0 --json -- node --test kinds.test.js broken.test.js
    holds '.counts == {flaky: 0, failed: 7, passed: 5, skipped: 1}'
    holds_for 'sees no agent' '.verdict == "passed" and .file == "kinds.test.js" and .line == 5'
    holds_for 'twice (2)' '.line == 13'
    holds_for fails '.assertion | .line == 9 and (.text | contains("one is not two"))'
    holds_for 'in a timer' '.assertion.line == 16'
    holds_for 'parent > child' '.assertion.text == "Error: in a subtest"'
    holds_for 'bad set-up > blocks' '.assertion.line == 30'
    holds_for broken.test.js '.assertion | .line == 2 and .text == "Error: cannot load"'
}

run_tests

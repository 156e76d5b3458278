#!/bin/bash
# The judge of reports, on which cases_test.sh and the benchmark rely.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"

# judged WINDOW OTHER_SIDE REPORT: REPORT is a jq expression, in which at(LINE) is a place in case/a.py.
judged() {
    jq -n "def at(line): {file: \"/src/a.py\", line: line}; $3" >report
    expect 0 python3 "$TOP/tests/languages/named_lines.py" case report
    holds ". == {window: \"$1\", other_side: \"$2\"}"
}

test_each_side_needs_its_own_line() {
    mkdir case
    printf '%s\n' 'a  # window' 'b  # window (other side)' c >case/a.py
    judged yes yes '{decisions: [at(1) + {meanwhile: at(2)}]}'
    judged yes yes '{tests: [{decisions: []}, {decisions: [at(2) + {meanwhile: at(1)}]}]}'
    judged yes no '{decisions: [at(1) + {meanwhile: at(1)}]}'
    judged no yes '{decisions: [at(3) + {meanwhile: at(2)}]}'
    judged no no '{decisions: [{file: "b.py", line: 1, stack: ["f at a.py:1"], meanwhile: null}]}'
    judged caller no '{decisions: [at(3) + {stack: ["f at a.py:3", "g at /src/a.py:1"]}]}'
    judged no no '{decisions: [at(3) + {stack: ["f at a.py:13", "g at data.py:1"]}]}'
    judged no no '{decisions: []}'
}

test_one_place_is_not_both_sides() {
    mkdir case
    echo 'a  # window' >case/a.py
    judged yes no '{decisions: [at(1)]}'
    judged yes yes '{decisions: [at(1) + {meanwhile: at(1)}]}'
}

run_tests

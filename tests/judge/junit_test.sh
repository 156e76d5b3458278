#!/bin/bash
# junit=PATH trusts only a whole report that this run wrote, whether or not the suite passes.
# shellcheck disable=SC2016 # the guest's shell expands these
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"

WRITERS='good() { echo "<testcase classname=\"c\" name=\"$1\"/>"; }
    bad() { echo "<testcase classname=\"c\" name=\"$1\"><failure/></testcase>"; }
    suite() { echo "<testsuite name=\"$1\">"; eval "$2"; echo "</testsuite>"; }
    suites() { echo "<testsuites>"; eval "$1"; echo "</testsuites>"; }
    late() { touch x & sleep 0.01; ! test -e x; }'

# judged STATUS SCRIPT [FLAG]...: by r.xml.
judged() { judged_by r.xml "$@"; }

judged_by() {
    REWIND_HOME=$WORK/home expect "$2" check --memory 128M --cwd /tmp --json --vary schedule \
        --property "junit=$1" "${@:4}" -- sh -c "$WRITERS; $3"
}

says() { holds ".failure | test(\"$1\")"; }
at_once() { says "$1" && holds '.runs == 1'; }

test_a_bad_report_is_told_of_in_a_suite_that_fails() {
    judged 1 'suite s "bad a" >other.xml; exit 1'
    at_once 'r.xml is not there'
    judged 1 'echo "1 failed" >r.xml; exit 1'
    at_once 'r.xml is not a JUnit report: line 1'
    judged 1 'echo "<html/>" >r.xml; exit 1'
    at_once 'has no <testsuite>'
    judged 1 '{ echo "<testsuite>"; bad a; } >r.xml; exit 1'
    at_once 'not a JUnit report: line 3'
    judged 1 'suite s "bad a" >r.xml; exit 1' --property junit=typo.xml
    at_once 'typo.xml is not there'
}

test_a_report_that_only_a_trial_spoils() {
    judged 1 'if late; then echo "<testsuite>"; bad a; else suite s "bad a"; fi >r.xml; exit 1'
    says 'not a JUnit report'
    holds '.failing == .perturbed'
    judged 1 'suite s "bad a; late || good b" >r.xml; exit 1'
    says 'has lost the test c.b'
    judged 1 'suite s "good a; late || good b" >r.xml'
    says 'has lost the test c.b'
    judged 1 'suite s "good a; late && good b" >r.xml'
    says 'has the test c.b, which that of the unperturbed run has lost'
    judged 1 'late && kill -SEGV $$; suite s "good a" >r.xml'
    says '^signaled:SIGSEGV'
}

test_cases_of_one_name_are_told_apart() {
    judged 1 'two() { suite one "bad a"; suite two "late && bad a || good a"; }
        suites two >r.xml; exit 1'
    says '^the test two/c.a fails$'
    holds '.tests | map(.suite) == ["one/c", "two/c"]'
    judged_by '*.xml' 1 'suite s "bad a" >1.xml; suite s "late && bad a || good a" >2.xml; exit 1'
    says '^the test c.a fails 2 times$'
}

test_names_and_order_may_vary() {
    judged 2 'both() { if late; then bad a; good a; good late; else good early; good a; bad a; fi; }
        suite s both >r.xml; exit 1' --schedules 100
    holds '.tests | any(.name == "late")'
}

test_a_failure_outside_any_case_counts() {
    judged 1 'suite s "good a; late && echo \"<error message=\\\"teardown\\\"/>\"" >r.xml'
    says 'outside any case.* fails: teardown'
}

test_a_stale_report_is_not_this_runs() {
    local stale=(--mount "$PWD/old:/old" --schedules 2)
    mkdir old
    echo '<testsuite><testcase name="old"><failure/></testcase></testsuite>' >old/r.xml
    judged_by /old/r.xml 1 'cat /old/r.xml' "${stale[@]}"
    at_once '/old/r.xml is stale'
    judged 1 true --setup 'echo "<testsuite><testcase name=\"a\"/></testsuite>" >r.xml'
    at_once 'r.xml is stale'
    judged_by /old/r.xml 0 'suite s "good a" >/old/r.xml' "${stale[@]}"
    judged_by /old 0 'suite s "good a" >t; mv t /old/new.xml; echo "<summary/>" >/old/sum.xml' \
        "${stale[@]}"
    holds '.tests | map(.name) == ["a"]'
    judged_by /etc/group 0 'suite s "good a" >/etc/group' --schedules 2
    judged 0 'mkdir d; suite s "good a" >d/t; mv d e; ln -s e/t r.xml' --schedules 2

    expect 1 rewind check -m 128M --json --property junit=old/r.xml -- true
    at_once 'old/r.xml is stale'
    expect 0 rewind check -m 128M --schedules 2 --property junit=old/r.xml -- \
        sh -c "$WRITERS; suite s 'good a' >old/r.xml"
}

test_an_empty_report_is_no_pass() {
    judged 2 'suite s "true & wait" >r.xml'
    at_once 'no test ran: the JUnit report has no test case'
    judged 2 'echo "<testsuite><testcase name=\"a\"><skipped/></testcase></testsuite>" >r.xml'
    at_once 'every case in the JUnit report is skipped'
    judged 1 ': >r.xml'
    at_once 'not a JUnit report'
}

run_tests

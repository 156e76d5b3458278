#!/bin/bash
# The other SDKs, and the reports of real test runners. The tools are the host's own.
# shellcheck source=tests/sdk/tour_lib.sh
. "$(dirname "$0")/tour_lib.sh"

export GOCACHE=$BUILD/go-cache PYTHONDONTWRITEBYTECODE=1

on_host() { rewind run --memory 512M "$@"; }

test_rust() {
    rustc --edition 2021 -D warnings --crate-type lib --crate-name rewind "$TOP/sdk/rust/src/lib.rs"
    rustc --edition 2021 --extern rewind=librewind.rlib "$TOP/tests/sdk/tour.rs"
    does_nothing_here ./tour
    "$TOP/scripts/small-root" "$ROOT" ./tour
    tours tour.rs run -- tour
}

test_go() {
    cp "$TOP/tests/sdk/tour.go" .
    printf '%s\n' 'module tour' 'go 1.19' 'require rewind v0.0.0' \
        "replace rewind => $TOP/sdk/go" >go.mod
    CGO_ENABLED=0 go build -o "$ROOT/bin/tour"
    does_nothing_here "$ROOT/bin/tour"
    tours tour.go run -- tour
}

test_python() {
    chmod 755 .
    cp "$TOP/sdk/python/rewind.py" "$TOP/tests/sdk/tour.py" .
    does_nothing_here /usr/bin/python3 tour.py
    tours tour.py on_host -- /usr/bin/python3 tour.py
}

test_java() {
    chmod 755 .
    javac -Xlint:all -Werror -d . "$TOP/sdk/java/rewind/Rewind.java" "$TOP/tests/sdk/Tour.java"
    does_nothing_here java Tour
    tours Tour.java on_host -- java Tour
}

# A race that any search finds soon: it fails unless the child writes within 50 ms.
RACE='rm -f /tmp/done; echo >/tmp/done & sleep 0.05; test -s /tmp/done'

# tells_the_flaky_case_apart COMMAND...: its cases are passes, fails, skipped and flaky.
tells_the_flaky_case_apart() {
    expect 1 rewind check --memory 512M --json --no-narrow --schedules 2000 --epoch "$EPOCH" \
        --vary "${CAUSE:-schedule}" --property junit=/tmp/report.xml -- "$@"
    holds '.found and .tried > 1 and .outcomes == {(.outcomes | keys[0]): .runs}'
    holds '.failure | test("flaky"; "i")'
    # shellcheck disable=SC2016 # jq expands it
    holds '.runs as $runs | .tests | map({(.name | ascii_downcase | sub("^test_?"; "")): .failures})
        | add == {passes: 0, fails: $runs, flaky: 1}'
}

test_pytest() {
    cat >test_it.py <<END
import os, pytest
def test_passes(): pass
def test_fails(): assert "\x1b<&" == ""
def test_skipped(): pytest.skip()
def test_flaky(): assert os.system("$RACE") == 0
END
    tells_the_flaky_case_apart /usr/bin/python3 -m pytest --junitxml=/tmp/report.xml
}

test_ctest() {
    cat >CTestTestfile.cmake <<END
add_test(passes true)
add_test(fails sh -c [[printf '\033\377<&'; false]])
add_test(skipped sh -c "exit 77")
set_tests_properties(skipped PROPERTIES SKIP_RETURN_CODE 77)
add_test(flaky sh -c [[$RACE]])
END
    tells_the_flaky_case_apart ctest --output-junit /tmp/report.xml
}

test_gotestsum() {
    cat >it_test.go <<END
package it
import ("testing"; "time")
func TestPasses(t *testing.T) {}
func TestFails(t *testing.T) { t.Fatal("\x1b<&") }
func TestSkipped(t *testing.T) { t.Skip() }
func TestFlaky(t *testing.T) { if time.Now().Year() != 2023 { t.Fatal("late") } }
END
    CGO_ENABLED=0 go test -vet=off -c -o it.test it_test.go
    CAUSE=clock GOVERSION=go tells_the_flaky_case_apart gotestsum --junitfile /tmp/report.xml \
        --raw-command -- "$(go env GOTOOLDIR)/test2json" -t -p it ./it.test -test.v
}

run_tests

# shellcheck shell=bash
# For tests of real test runners on the host's own files. Sourced after lib.sh.

need() {
    for program; do
        command -v "$program" >/dev/null || skip "there is no $program"
    done
}

# A seed is varied, since surveying a whole runner would take most of the time.
search() { rewind check --json --vary seed --schedules 1 "$@"; }

# untested PATTERN COMMAND...: the search stops after the unperturbed run, and says why.
untested() {
    expect 2 search -- "${@:2}"
    holds ".runs == 1 and .untested != null and (.failure | test(\"$1\"))"
}

# searched COMMAND...
searched() {
    expect 0 search -- "$@"
    holds '.untested == null'
}

# A module with a package that has no test, and one whose test fails in the guest alone.
make_go_module() {
    export GOCACHE=$WORK/go-cache XDG_CONFIG_HOME=$PWD/config GOFLAGS='' GOTOOLCHAIN=local CGO_ENABLED=0
    mkdir -p module/plain
    cd module || exit
    printf 'module m\ngo 1.19\n' >go.mod
    echo 'package plain' >plain/plain.go
    cat >m_test.go <<'END'
//go:build chosen
package m
import ("syscall"; "testing")
func TestPasses(t *testing.T) {}
func TestOnHost(t *testing.T) {
    if syscall.Access("/dev/rewind", 0) == nil { t.Fatal("it has run in the guest") }
}
END
    go env -w GOFLAGS='-tags=chosen -vet=off'
    go test ./... >/dev/null
    expect 0 go test ./...
    has out '\(cached\)'
}

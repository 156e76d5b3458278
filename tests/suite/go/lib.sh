# shellcheck shell=bash
# For tests of `rewind suite` with Go. Sourced after suite/lib.sh.

export GOCACHE=$WORK/go-cache GOPROXY=off GOTOOLCHAIN=local GOFLAGS='-buildvcs=false -vet=off'

# take MODULE: copies it here and compiles it natively, which is quicker.
take() {
    need go
    cp -r "$TOP/tests/suite/go/$1/." .
    go test -run NONE ./... >/dev/null
}

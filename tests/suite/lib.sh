# shellcheck shell=bash
# For tests of `rewind suite` with real runners, on the host's own files. Sourced after e2e/lib.sh.

need() {
    for program; do
        command -v "$program" >/dev/null || skip "there is no $program"
    done
}

# On 14 November, with the host's files dated before that.
suite() { rewind suite --epoch $((EPOCH - 36000)) --backdate "$@"; }

# holds_for NAME FILTER: in the JSON in `out`, one test's name contains NAME, and FILTER is true of it.
holds_for() {
    holds "[.tests[] | select(.name | contains(\"$1\"))] | length == 1 and (.[0] | $2)"
}

# field_of NAME KEY
field_of() { jq -r ".tests[] | select(.name | contains(\"$1\")) | .$2" out; }

# fails_natively NAME: the command that the JSON in `out` gives for that test's order does so.
fails_natively() {
    local command
    command=$(field_of "$1" native_command)
    ! sh -c "$command" >native 2>&1 || fail "this passes natively: $command"
    has native "$1"
}

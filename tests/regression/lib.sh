# shellcheck shell=bash
# For tests of `check --against`, on the host's own files. Sourced after e2e/lib.sh.

search() { rewind check --epoch "$EPOCH" --backdate --jobs 1 "$@"; }
# With no trials but those that force the old failure.
force() { search --json --no-narrow --schedules 0 --against "$@"; }

# build SOURCE SED-SCRIPT [FLAG...]: makes ./t from an edited copy of a program in tests/races.
build() {
    sed -E "$2" "$TOP/tests/races/$1" >t.c
    gcc -O2 -g -pthread "${@:3}" -o t t.c
}

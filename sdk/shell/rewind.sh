# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# Assertions for scripts that run under Rewind, in any POSIX shell. Anywhere else they only run
# their commands. Each succeeds, so `set -e` does not stop at one.
#
#     . ./rewind.sh
#     rewind_always 'the books balance' [ "$total" = 100 ]

# rewind_always NAME COMMAND...: a run in which the command ever fails has failed.
rewind_always() {
    _rewind_try "$@" || _rewind_send always 0 "$1"
}

# rewind_sometimes NAME COMMAND...: `rewind check` says so if the command succeeded in no run.
rewind_sometimes() {
    if _rewind_try "$@"; then
        _rewind_send sometimes 1 "$1"
    else
        _rewind_send sometimes 0 "$1"
    fi
}

# rewind_unreachable NAME: a run that gets here has failed.
rewind_unreachable() {
    _rewind_send unreachable 0 "$1"
}

# rewind_test_begin NAME: starts a test case, to which assertions then belong.
rewind_test_begin() {
    _rewind_send begin 1 "$1"
}

# rewind_test_end NAME [STATUS]: it passed if the exit status is 0, which is the default.
rewind_test_end() {
    _rewind_send end $((${2:-0} == 0)) "$1"
}

# rewind_point NAME: a step with a name, at which the search can hold this process.
rewind_point() {
    _rewind_send point 1 "$1"
}

_rewind_try() {
    shift
    "$@"
}

# Only bash can say where a function was called from.
_rewind_send() {
    [ -c /dev/rewind ] || return 0
    _rewind_place=$0
    [ -z "${BASH_VERSION-}" ] || eval '_rewind_place=${BASH_SOURCE[2]:-$0}:${BASH_LINENO[1]}'
    printf 'rewind/1\t%s\t%s\t%s\t%.1000s' "$1" "$2" "$_rewind_place" "$3" >/dev/rewind || :
}

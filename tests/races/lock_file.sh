#!/bin/bash
# Two jobs test for a lock file and then make it, so both can come to hold the lock. With the argument
# "fixed" the test and the making are one step.
cd "$(mktemp -d)" || exit 2

take_lock() {
    if [ "$1" = fixed ]; then
        (set -o noclobber && : >lock) 2>/dev/null
    else
        [ ! -e lock ] && : >lock # window
    fi
}

migrate_once() {
    if take_lock "$1"; then
        echo migrated >>log
    fi
}

migrate_once "${1:-}" &
migrate_once "${1:-}" &
wait
[ "$(<log)" = migrated ]

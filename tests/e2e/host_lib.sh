# shellcheck shell=bash
# For tests of runs on the host's own files. Sourced after lib.sh.
export PATH=/usr/bin:/bin

on_host() { rewind run --memory 256M --epoch "$EPOCH" "$@"; }
# script TEXT [OPTION]...: runs a shell script there.
script() { on_host "${@:2}" -- sh -ec "$1"; }
last_id() { rewind show last --json | jq -r .run; }

# access_of PATH: how the last run got at it, or nothing.
access_of() {
    rewind show last --inputs --json |
        jq -r --arg path "$(realpath -m "$(dirname "$1")")/$(basename "$1")" \
            '.files[] | select(.path == $path) | .access'
}

# meanwhile STATUS BEFORE CHANGE AFTER: the guest runs the first script, the host the second, and the
# guest the third. The guest waits because nobody reads its output.
meanwhile() {
    local status=0
    script "$2; echo paused; head -c 400000 /dev/zero | tr '\0' '\n'; $4" 2>err |
        { read -r _ && eval "$3" && { grep . || true; } >out; } || status=$?
    [ "$status" = "$1" ] || fail "exit status $status, not $1"
}

# A run that reads one of the files `heads` and `tails`, as its seed decides.
# shellcheck disable=SC2016 # the guest's shell expands it
TOSS='cat first; [ "$(od -An -N1 -tu1 /dev/urandom)" -lt 128 ] && cat heads || cat tails'

# Records it, and sets $parent, $step (after it read `first`), $seen and $unseen.
record_toss() {
    echo first >first
    echo heads >heads
    echo tails >tails
    expect 0 script "$TOSS"
    parent=$(last_id)
    seen=$(tail -n 1 out)
    step=$(steps_of '.kind == "output"' | sed -n 1p)
    # shellcheck disable=SC2034 # for the caller
    if [ "$seen" = heads ]; then unseen=tails; else unseen=heads; fi
}

# Forks that run with one seed after another, until it wants the other file.
fork_to_other_side() {
    for seed in {1..40}; do
        expect 0 rewind fork "$parent" "$step" --seed "$seed"
        if grep -q "$unseen" err; then return; fi
    done
    fail "no fork wanted $unseen"
}

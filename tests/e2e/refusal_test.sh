#!/bin/bash
# Bad input gets exit status 125 and a message that names the cause.
# shellcheck disable=SC2016 # the guest's shell expands them
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

test_bad_roots() {
    refused 'nowhere.*No such file' run --root nowhere -- true
    tar -C "$ROOT" -cf whole.tar .
    head -c 300000 whole.tar >cut.tar
    refused 'cut\.tar.*([Tt]runcated|cut short)' run --root cut.tar -- true
    mkdir inner
    echo x >outside
    tar -C inner --absolute-names -cf climbs.tar ../outside
    refused '\.\./outside' run --root climbs.tar -- true
}

test_bad_options() {
    refused "no command 'frob'" rewind frob
    refused 'no option --frob' run --frob=1 -- true
    refused 'needs a command' rewind run --
    refused 'put -- before the command' check true
    refused '--seed needs a value' run --seed -- true
    refused '--seed takes a whole number' run --seed -1 -- true
    refused '--cores takes a whole number from 1' run --cores 0 -- true
    refused "--memory: 'lots' is not a size" run --memory lots -- true
    refused '--memory takes a size from 64M' run --memory 512 -- true
    refused "--timeout: '1x' is not a time" run --timeout 1x -- true
    refused 'instructions:9' run --time-model instructions:9 -- true
    refused '--cwd takes an absolute path' run --cwd src -- true
    refused '--tty takes no value' run --tty=yes -- true
    refused 'needs a run' rewind replay
    refused "did not expect 'b'" rewind show a b
    test ! -e "$REWIND_HOME"
    refused 'cannot open nothing' run --stdin nothing -- true
    refused 'no last run' rewind replay last
}

test_flags_that_disagree_with_a_run() {
    expect 0 run --time-model instructions:4 --env A=1 -- true
    refused 'cannot replay [0-9a-f]+: it was recorded with time model instructions:4, not instructions:0' \
        rewind replay last --time-model instructions:0 --seed 1
    has err 'drop --time-model'
    refused 'memory 2G, not 1G' rewind show last --memory 1G
    refused 'env A=1, not A=2' rewind log last --env A=2
    refused 'tty no, not yes' rewind events last --tty
    mkdir empty
    refused 'recorded with root [0-9a-f]+, not' rewind replay last --root empty
    expect 0 rewind replay last --time-model instructions:4 --env A=1 --seed 0 --root "$ROOT"
}

# Stores a copy of the only run with its spec edited by sed, as another release might have written
# it, and prints the copy's id.
forge() {
    local id original
    original=$REWIND_HOME/runs/$(cat "$REWIND_HOME/last")
    sed '/^$/q' "$original" >result
    sed -e '1,/^$/d' -e '$d' "$original" | sed "$1" >spec
    id=$(sha256sum <spec | cut -c1-64)
    cat result spec >record
    echo "sha256 $(sha256sum <record | cut -c1-64)" | cat record - >"$REWIND_HOME/runs/$id"
    echo "$id"
}

test_runs_of_another_identity() {
    expect 0 run -- true
    refused 'recorded with abi 99, not 1' rewind replay "$(forge 's/^abi .*/abi 99/;s/v3:/v9:/')"
    refused 'recorded with cpu model x86-64-v9' rewind replay "$(forge 's/v3:/v9:/')"
    refused 'time model version 7' rewind replay "$(forge '/^time-model-version/s/1/7/')"
    refused "field 'cpu-model' is missing" rewind replay "$(forge '/^cpu-model/d')"
    refused "field 'seed' is missing" rewind replay "$(forge '/^seed/d')"
    refused 'recorded with novelty 1' rewind replay "$(forge '/^seed/a novelty 1')"
    expect 0 rewind events "$(forge 's/v3:/v9:/')"
}

test_stored_inputs_that_are_lost() {
    echo text >input
    expect 0 run --stdin input -- cat
    expect 0 rewind show last --json
    local kernel input
    kernel=$REWIND_HOME/blobs/$(jq -r .inputs.kernel out)
    input=$REWIND_HOME/blobs/$(jq -r .inputs.stdin out)
    flip_byte "$kernel" 5000
    refused 'stored kernel is damaged' rewind replay last
    expect 0 run --stdin input -- cat
    rm "$input"
    refused 'stored standard input is missing' rewind replay last
}

test_a_foreign_home_is_left_alone() {
    mkdir "$REWIND_HOME"
    echo mine >"$REWIND_HOME/notes"
    refused 'left alone' run -- true
    refused 'left alone' rewind ls
    same "$(ls -A "$REWIND_HOME")" notes
}

test_a_full_disk() {
    unshare --map-root-user --mount true || skip "user namespaces are forbidden"
    mkdir "$REWIND_HOME"
    export -f run rewind
    export EPOCH
    # Once with no room for the inputs, and once with none for the events.
    refused 'No space left on device' unshare --map-root-user --mount bash -ec \
        'mount -t tmpfs -o size=1M none "$REWIND_HOME"; run -- true'
    expect 0 unshare --map-root-user --mount bash -ec '
        mount -t tmpfs -o size=200M none "$REWIND_HOME"
        run -- true
        cat /dev/zero >"$REWIND_HOME/filler" 2>/dev/null || true
        run -- echo >/dev/null || echo "status $?"
        rewind ls --json | jq length
        rewind replay last'
    has err '^rewind: .*No space left on device'
    same "$(head -n 2 out)" $'status 125\n1'
}

full() { "$@" >/dev/full; }

test_a_full_standard_output() {
    refused 'cannot write to standard output: No space' full run -- seq 50000
    refused 'cannot write to standard output: No space' full rewind log last
}

test_a_host_without_avx2() {
    command -v qemu-x86_64 || skip "qemu-user is not installed"
    local old=(qemu-x86_64 -cpu Nehalem "$REWIND")
    refused AVX2 "${old[@]}" run --root "$ROOT" -- true
    refused AVX2 "${old[@]}" check --root "$ROOT" -- true
    test ! -e "$REWIND_HOME"
    expect 1 "${old[@]}" doctor
    has out '^problem +cpu .*AVX2'
}

run_tests

#!/bin/bash
# export, import and bugreport. tests/share/archive_test.c has the files that no export would make.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=home.sh
. "$(dirname "$0")/home.sh"

new_home() { rm -rf "$REWIND_HOME"; }

test_a_fork_replays_in_an_empty_home_without_its_root() {
    local parent child grandchild events
    cp -a "$ROOT" private-root
    echo input >input
    parent=$(record --root private-root --stdin input -- sh -c "cat; $BUSY_SCRIPT")
    child=$(fork_of "$parent" 60 --seed 1)
    grandchild=$(fork_of "$child" 200 --schedule 3)
    fork_of "$parent" 60 --seed 2 >/dev/null
    events=$(rewind events "$grandchild" --json)
    expect 0 rewind export "$grandchild" --replayable
    same "$(cat out)" "$grandchild.rwd"
    has err "carries the run's environment.*contents of every file"

    new_home
    rm -r private-root input
    # Not even the program's own kernel is at hand.
    cp "$REWIND" alone
    REWIND=$PWD/alone
    expect 0 rewind import "$grandchild.rwd" --json
    holds ".run == \"$grandchild\" and .replayable and .ancestors == 2 and .runs_added == 3"
    same "$(runs)" "$(sorted "$parent" "$child" "$grandchild")"
    same "$(rewind events last --json)" "$events"
    expect 1 grep -r private-root "$REWIND_HOME"
    for id in $parent $child $grandchild; do expect 0 rewind replay "$id"; done
    expect 0 rewind replay last --from 250
    expect 0 rewind cat last end /bin/pipefail_sigpipe.sh
    fork_of last 250 --seed 9 >/dev/null
}

test_a_trace_only_run_says_what_it_lacks_until_it_is_completed() {
    local id before
    id=$(record -- echo hello)
    expect 0 rewind export last -o trace.rwd --json
    holds "(.replayable | not) and .file == \"trace.rwd\" and .bytes == $(stat -c %s trace.rwd)"
    holds '.bytes < 4000'
    expect 0 rewind export last -o whole.rwd --replayable

    new_home
    expect 0 rewind import trace.rwd
    has out "^$id exited:0"
    has err 'trace only'
    same "$(rewind log last)" hello
    verified
    for command in 'replay last' 'fork last 1 --seed 1' 'export last --replayable' \
        'cat last 1 /bin/sh' 'ps last 1' 'shell last 1 -- true'; do
        # shellcheck disable=SC2086 # several words
        refused 'imported with its trace only' rewind $command
    done
    expect 0 rewind export last -o again.rwd
    cmp trace.rwd again.rwd

    expect 0 rewind import whole.rwd
    expect 0 rewind replay last
    before=$(home_state)
    for file in whole.rwd trace.rwd; do
        expect 0 rewind import $file
        has err 'here already'
        same "$(home_state)" "$before"
    done
    rm "$REWIND_HOME"/images/*.erofs
    expect 1 rewind doctor --verify
    has out 'root is missing'
}

test_importing_mends_a_damaged_home() {
    local file
    record -- true >/dev/null
    expect 0 rewind export last -o run.rwd --replayable
    for file in "$REWIND_HOME"/{runs/*,blobs/*,images/*.erofs}; do flip_byte "$file" 30; done
    expect 0 rewind import run.rwd
    expect 0 rewind gc
    verified
}

test_pipes_links_and_folders_are_written_through() {
    local id
    id=$(record -- true)
    mkdir folder
    expect 0 rewind export last -o folder
    rewind export last -o - | cmp - "folder/$id.rwd"
    echo old >target
    ln -s target link
    expect 0 rewind export last -o link
    cmp target "folder/$id.rwd"
    mkfifo pipe
    rewind export last -o pipe &
    REWIND_HOME=other expect 0 rewind import pipe
    wait $!
    REWIND_HOME=another expect 0 rewind import - < <(cat target)
    refused 'cannot create a file in nowhere' rewind export last -o nowhere/run.rwd
}

# Quickly, and in less memory than any of the sizes that these files claim.
refused_file() {
    local before
    before=$(home_state)
    refused "$1" timeout 20 prlimit --as=$((200 << 20)) "$REWIND" import "$2"
    same "$(home_state)" "$before"
}

test_a_bad_file_is_refused_and_changes_nothing() {
    local size
    record -- true >/dev/null
    expect 0 rewind export last -o good.rwd --replayable
    size=$(stat -c %s good.rwd)
    changed() { cp good.rwd bad && "$@"; }
    for _ in 'in a home with the run' 'without a home'; do
        for length in 3 63 64 5000 $((size - 1)); do
            changed truncate -s $length bad
            refused_file truncated bad
        done
        changed truncate -s 100G bad
        refused_file oversized bad
        refused_file oversized <(cat good.rwd /dev/zero || true)
        changed flip_byte bad 9
        refused_file 'format version 257, which is newer' bad
        changed flip_byte bad $((size - 9000))
        refused_file 'damaged: its root' bad
        changed flip_byte bad $((size / 8))
        refused_file 'damaged: its kernel' bad
        tar --zstd -cf bad -C "$ROOT" bin/busybox
        refused_file 'not a .rwd file' bad
        refused_file 'not a .rwd file' /dev/zero
        refused_file 'is empty' /dev/null
        refused_file 'Is a directory' .
        refused_file 'No such file' missing
        new_home
    done
    [ ! -e "$REWIND_HOME" ] || fail "a home was made"
}

# serve [CERTIFICATE]: sets PORT.
serve() {
    rm -f port
    python3 -B "$TOP/tests/e2e/serve.py" "$@" >port 2>/dev/null &
    SERVERS+=($!)
    trap 'kill "${SERVERS[@]}"' EXIT
    wait_for port .
    PORT=$(cat port)
}

test_a_url_is_downloaded() {
    local id plain secure
    export no_proxy=127.0.0.1
    id=$(record -- true)
    expect 0 rewind export last -o run.rwd
    ldd "$REWIND" >libraries
    lacks libraries libcurl
    new_home
    serve
    plain=http://127.0.0.1:$PORT
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem 2>/dev/null
    cat key.pem certificate.pem >both.pem
    serve both.pem
    secure=https://127.0.0.1:$PORT

    refused_file '404' "$plain/missing.rwd"
    refused_file 'not a .rwd file' "$plain/"
    refused_file oversized "$plain/endless/run.rwd"
    refused_file redirects "$plain/loop"
    refused_file 'Protocol "file"' "$plain/to?file://$PWD/run.rwd"
    refused_file 'only http and https' "ftp://127.0.0.1:$PORT/run.rwd"
    refused_file certificate "$secure/run.rwd"
    export CURL_CA_BUNDLE=certificate.pem
    refused_file 'Protocol "http"' "$secure/to?$plain/run.rwd"
    for url in "$plain/run.rwd" "$plain/to?$secure/to?/run.rwd"; do
        new_home
        expect 0 rewind import "$url"
        same "$(runs)" "$id"
    done
}

# These files are never made again: every later release must read them as they are.
test_files_of_earlier_releases_open() {
    local file
    for file in "$TOP"/tests/e2e/fixtures/*.rwd; do
        new_home
        expect 0 rewind import "$file" --json
        rewind events last --json | jq '.[]' >>out
        # Keys may be added. Those that were there keep their values.
        jq --exit-status --slurp --slurpfile old "${file%.rwd}.jsonl" \
            '[., $old] | transpose | all(.[1] and .[0] * .[1] == .[0])' out
        expect 0 rewind show last
        verified
    done
}

test_a_bug_report_holds_the_run_and_names_damage() {
    local id
    id=$(record -- sh -c 'exit 3')
    expect 0 rewind bugreport last
    has err 'nothing was sent.*environment'
    tar -xf "$(cat out)" --strip-components=1
    cp report.json out
    holds ".run.run == \"$id\" and .problems == [] and (.host.cpu | length > 0)"
    holds '.inputs | index([["argument", "sh"]])'
    REWIND_HOME=other expect 0 rewind import run.rwd

    flip_byte "$REWIND_HOME"/images/*.erofs 9000
    expect 0 rewind bugreport last --replayable --json -o report.tar.gz
    holds '.problems[0] | contains("root is damaged")'
    tar -tf report.tar.gz | grep report.json
}

test_a_trace_only_run_is_not_reported_as_replayable() {
    record -- true >/dev/null
    expect 0 rewind export last -o trace.rwd
    new_home
    expect 0 rewind import trace.rwd
    refused 'trace only' rewind bugreport last --replayable -o report.tar.gz
    test ! -e report.tar.gz
    expect 0 rewind show last
    lacks out '^root *$'
}

run_tests

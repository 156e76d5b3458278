# shellcheck shell=bash
# What must hold for every release of Rust. Each check uses the `rustc` that is first on PATH.
# shellcheck source=tests/debug/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
SOURCE=scenes.rs
unset RUST_BACKTRACE

build_scenes() {
    cp "$TOP/tests/debug/programs/$SOURCE" .
    rustc --edition 2021 --test -g -o program "$SOURCE"
}

check_failures() {
    local scene
    for scene in asserts unwraps joins; do
        expect 101 on_host -- ./program "$scene"
        expect 0 rewind where last failure --json
        holds ".frames[0] | .own and .line == $(line_of "$scene")"
    done
}

# waits_at WORDS COUNT PATTERN
waits_at() {
    holds "[.waits[] | select(.line == $(line_of "$1")) | .text | test(\"$3\")] | length == $2 and all"
}

check_deadlock() {
    expect 124 on_host --json -- ./program stuck
    holds '.outcome == "deadlock" and (.waits | length) == 6'
    waits_at 'wants the other' 2 "the Mutex 0x.*, which thread [0-9]+ locked in .*$(place_of 'takes one')\$"
    waits_at writes 1 "the RwLock 0x.*$(place_of reads)\$"
    waits_at waits 1 'a notification on a Condvar'
    waits_at receives 1 'a message on a channel'
    holds "(.waits[] | select(.line == $(line_of 'waits for the last')) | .awaited_tid) ==
        (.waits[] | select(.line == $(line_of receives)) | .tid)"
}

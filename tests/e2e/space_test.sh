#!/bin/bash
# What a search stores, and how the caches stay under their limit.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=home.sh
. "$(dirname "$0")/home.sh"

ids_in() { cat "$@" | grep -oE '\b[0-9a-f]{16}\b' | sort -u | xargs; }

test_a_search_stores_the_runs_that_it_names_and_no_others() {
    expect 1 check -m 128M --vary schedule --all --schedules 24 --summary summary.md \
        -- nonatomic_counter
    same "$(grep -c '^schedule ' out)" 25
    same "$(runs)" "$(ids_in out summary.md)"
    insist "too many are stored: $(runs)" [ "$(runs | wc -w)" -lt 10 ]
    for id in $(runs); do expect 0 rewind replay "$id"; done
    expect 0 rewind gc --json
    holds '.blobs.count == 0 and .leftovers.count == 0'
}

test_trials_are_kept_when_asked_for_and_then_stay() {
    local search=(check -m 128M --schedules 8) kept
    expect 0 "${search[@]}" -- nonatomic_counter_fixed
    same "$(runs | wc -w)" 1
    expect 0 "${search[@]}" --keep-trials -- nonatomic_counter_fixed
    same "$(grep -c '^schedule .* run ' out)" 9
    kept=$(runs)
    same "$kept" "$(ids_in out)"
    expect 0 "${search[@]}" -- nonatomic_counter_fixed
    same "$(runs)" "$kept"
}

test_a_killed_search_leaves_no_trials() {
    "$REWIND" check --root "$ROOT" -m 128M --vary schedule --budget 10m \
        -- nonatomic_counter_fixed >out 2>err &
    wait_for out '^schedule +10:'
    kill -9 $!
    wait $! || true
    same "$(runs | wc -w)" 1
}

# threads_under FILE TEXT OPTION...: how many threads a search has, if that is its cgroup's only limit.
threads_under() {
    rm -f out
    # shellcheck disable=SC2016 # the inner shell expands these
    unshare -rm sh -ec 'mount -t tmpfs cgroups /sys/fs/cgroup; echo "$2" >"/sys/fs/cgroup/$1"
        shift 2; exec "$@"' sh "$1" "$2" "$REWIND" check --root "$ROOT" -m 128M --budget 10m \
        "${@:3}" -- nonatomic_counter_fixed >out &
    wait_for out '^schedule +1:' >&2
    awk '/^Threads:/ { print $2 }' "/proc/$!/status"
    kill $!
    wait $! || true
}

test_the_default_jobs_fit_the_cgroup() {
    unshare -rm mount -t tmpfs cgroups /sys/fs/cgroup 2>/dev/null || skip "this host forbids user namespaces"
    grep -q '^0::' /proc/self/cgroup || skip "this host has no cgroups of version 2"
    local one
    one=$(threads_under cpu.max 'max 100000' --jobs 1)
    same "$(threads_under cpu.max '100000 100000')" "$one"
    same "$(threads_under memory.max 1000000)" "$one"
    same "$(threads_under cpu.max '100000 100000' --jobs 2)" $((one + 1))
}

test_the_oldest_caches_go_and_every_run_still_replays() {
    local old new other
    old=$(framed_record old)
    cp -a "$ROOT" other
    echo other >other/file
    expect 0 rewind remove "$(record --root other --memory 96M -- true)"
    other=$(record --memory 112M -- true)
    new=$(framed_record new)
    same "$(find "$REWIND_HOME/keyframes" -type f | wc -l)" 2
    same "$(find "$REWIND_HOME/images" -name '*.erofs' | wc -l)" 2

    REWIND_CACHE_SIZE=1M expect 0 run -m 128M --no-keyframes -- true
    same "$(find "$REWIND_HOME/keyframes" -type f -printf '%.16f')" "$new"
    same "$(find "$REWIND_HOME/cache" -size +1M | wc -l)" 1
    expect 0 rewind gc --json
    holds '.pages.count == 0 and .images.count == 0 and .blobs.count == 0'
    verified
    for id in "$old" "$new" "$other"; do expect 0 rewind replay "$id"; done
    REWIND_CACHE_SIZE=much refused 'REWIND_CACHE_SIZE' run -- true
}

test_the_limit_holds_as_files_are_left_behind() {
    local round garbage most=0
    export REWIND_CACHE_SIZE=64M
    mkdir mounted
    for round in 1 2 3 4 5; do
        { echo $round && seq 2000000; } >mounted/file
        expect 0 rewind remove "$(record --mount mounted:/mnt -- true)"
        record -- true >/dev/null
        garbage=$(rewind gc --dry-run --json | jq .freed_bytes)
        most=$((garbage > most ? garbage : most))
    done
    ((most > 20 << 20 && most <= 64 << 20)) || fail "there were up to $most bytes of garbage"
}

run_tests

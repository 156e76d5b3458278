#!/bin/bash
# What a trace says of files and threads, and what must not differ between schedules.
# shellcheck disable=SC2016 # the guest's shell expands these
# shellcheck source=tests/e2e/lib.sh
source "$(dirname "$0")/lib.sh"

test_every_way_of_writing_is_an_event() {
    expect 0 run --cwd /tmp -- scenarios write
    rewind events last --kind write --json |
        jq -r '.[] | select(.how != "truncate" or .file_size == 4) |
            "\(.path) \(.how) \(.offset) \(.length) \(.file_size)"' >writes
    diff - writes <<END
/tmp/write write 0 4 4
/tmp/pwrite write 2 4 6
/tmp/pwritev write 2 4 6
/tmp/truncate truncate 4 0 4
/tmp/fallocate allocate 2 4 6
/tmp/splice write 2 4 6
/tmp/sendfile write 0 4 4
/tmp/copy write 2 4 6
/tmp/ring write 2 4 6
/tmp/worker write 2 4 6
/tmp/aio write 2 4 6
/tmp/mmap map 4096 4096 8192
/tmp/mprotect map 4096 4096 8192
END
    same "$(rewind cat last end mmap | tr -d '\0')" abcd
}

test_a_write_has_the_name_that_the_file_has_then() {
    expect 0 run --cwd /tmp -- sh -c 'mkdir d; exec >d/f; echo; mv d e; echo; rm e/f; echo'
    expect 0 rewind events last --kind write --json
    holds 'map(.path) == ["/tmp/d/f", "/tmp/e/f", "/tmp/e/f (deleted)"]'
}

test_reads_are_events() {
    expect 0 run -- sh -c 'seq 9 >/tmp/f; dd if=/tmp/f bs=4 skip=1 count=2; cat /proc/uptime'
    expect 0 rewind events last --kind read --json
    holds 'map([.path, .offset, .length, .file_size]) == [["/tmp/f", 4, 4, 18], ["/tmp/f", 8, 4, 18]]'
}

test_a_32_bit_program_inside_the_job_is_explained() {
    run -- sh -c 'printf "\177ELF\1\1\1\0\0\0\0\0\0\0\0\0\2\0\3\0(\n" >/tmp/old; chmod +x /tmp/old
        /tmp/old; /tmp/old; true' 2>err
    same "$(grep -c 'refusal to execute /tmp/old: is a 32-bit program' err)" 1
}

test_randomness_depends_on_the_seed_alone() {
    expect 0 run -- scenarios draw
    mv out first
    same "$(sort -u first | wc -l)" 3
    for schedule in 1 2 3; do
        run --schedule "$schedule" --time-model "instructions:$schedule" -- scenarios draw | cmp - first
    done
    expect 0 run --seed 1 -- scenarios draw
    same "$(sort -u first out | wc -l)" 6
}

test_rdtsc_traps_under_steps_whatever_a_program_asks() {
    expect 0 run --time-model steps -- scenarios tsc
    expect 0 rewind events last --kind output --json
    # The kernel takes hundreds of instructions over the fault, and the engine would take one.
    local trapped
    trapped=$(jq '.[1].instructions - .[0].instructions' out)
    expect 0 run -- scenarios tsc
    expect 0 rewind events last --kind output --json
    holds ".[1].instructions - .[0].instructions + 200 < $trapped"
}

test_threads_shows_turns_and_lives() {
    expect 134 run -- scenarios crash
    expect 0 rewind threads last --json
    holds '(.threads | map([.tid, .thread, .name, .outcome])) ==
        [[100, "1", "scenarios", "signaled:SIGABRT"], [101, "1.1", "scenarios", "signaled:SIGABRT"]]
        and (.turns | map(.instructions) | add) == (.threads | map(.instructions) | add)
        and (.turns | . as $t | all(range(1; length); $t[.].from >= $t[. - 1].to))
        and (.turns | map(select(.tid == 101) | .end) | first == "blocked" and last == "exited")'
    expect 0 rewind threads last --from failure --to failure --json
    holds '(.turns | map(.tid)) == [100] and (.threads | length) == 2'
    expect 0 rewind threads last
    has out 'blocked +100/101 +1.1 \(scenarios\)$'
}

test_diff_passes_over_what_only_shifted() {
    local script='(echo a >/tmp/a) & (sleep 0.1; [ -z "$B" ] || rm /tmp/a; echo end) & wait' a b
    a=$(run --json -- sh -c "$script" | jq -r .run)
    b=$(run --json --schedule 2 --env LONGER=environment -- sh -c "$script" | jq -r .run)
    expect 0 rewind diff "$a" "$b" --exit-code --json
    holds '.identical == false and .first == null and (.inputs | length == 2 and last == "schedule")'
    expect 0 run --env B=1 -- sh -c "$script"
    expect 1 rewind diff "$a" last --exit-code
    has out 'step [0-9]+, thread 102 \(sh\): output stdout "end'
    expect 0 rewind diff last last
    has out 'events are identical\.'
    expect 0 run --time-model steps -- true
    refused 'different time models' rewind diff "$a" last
    refused 'has no RUN' rewind diff last
}

run_tests

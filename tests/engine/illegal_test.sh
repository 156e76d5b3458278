#!/bin/bash
# A process that dies of an illegal instruction is told which, and why.
# shellcheck source=tests/engine/lib.sh
. "$(dirname "$0")/lib.sh"

NEEDS="illegal.*: .vpaddd zmm0, zmm1, zmm2. needs AVX512F, which the guest's CPU lacks"

# is_told STATUS COMMAND...
is_told() {
    expect "$1" run -- "${@:2}"
    has err "$NEEDS"
    has err 'build that code with -march=x86-64-v3'
    expect 0 rewind show last
    has out "$NEEDS"
}

# is_quiet STATUS COMMAND...
is_quiet() {
    expect "$1" run --json -- "${@:2}"
    lacks err 'needs|lacks|trap|no instruction'
    holds '.illegal_instructions == []'
}

test_a_missing_feature_is_named_however_the_run_ends() {
    use_programs
    is_told 132 illegal avx512
    is_told 132 sh -c 'illegal avx512; exit $?'
    is_told 1 sh -c 'illegal avx512 || exit 1'
    is_told 0 sh -c 'illegal avx512 | cat'
    expect 0 rewind replay last --stress 1
}

test_a_crash_handler_does_not_hide_it() {
    use_programs
    is_told 132 illegal avx512 raise-again
    is_told 2 illegal avx512 report
}

test_each_instruction_is_told_once() {
    use_programs
    expect 1 run --json -- sh -c 'illegal avx512; illegal avx512; illegal gfni; illegal garbage; false'
    holds '.illegal_instructions | map([.reason, .feature]) ==
        [["feature", "AVX512F"], ["feature", "GFNI"], ["unknown", null]]'
    same "$(grep -c 'build that code' err)" 1
    has err 'the bytes .ff ff .* are no instruction'
    expect 0 rewind show last --json
    holds '.illegal_instructions[1].instruction == "gf2p8mulb xmm0, xmm1"'
    expect 0 rewind events last --json
    holds 'map(.code | values)[0] | startswith("62f17548fec2")'
}

test_check_tells_it() {
    use_programs
    expect 2 check --schedules 2 -- sh -c 'illegal avx512 || exit 1'
    has out "$NEEDS"
    has out 'build that code'
    expect 0 check --schedules 2 -- sh -c 'illegal avx512 | cat'
    has out "$NEEDS"
    expect 2 check --schedules 2 --json -- illegal avx512
    holds '.illegal_instructions | map(.feature) == ["AVX512F"]'
}

test_a_trap_is_no_missing_feature() {
    use_programs
    expect 132 run -- illegal trap
    has err '.ud2. is a deliberate trap'
    lacks err 'needs|lacks|march'
    is_quiet 0 sh -c '! illegal trap'
}

test_a_probe_raises_no_alarm() {
    use_programs
    is_quiet 0 illegal avx512 probe
    is_quiet 1 illegal avx512 probe-and-fail
    is_quiet 134 illegal avx512 probe-and-abort
    is_quiet 132 illegal sent
    is_quiet 132 sh -c 'illegal avx512 probe; illegal sent'
}

test_a_run_of_the_first_model_is_told_of_the_second() {
    use_programs
    expect 0 run -- extensions stir
    record_with_first_model
    expect 0 rewind show last
    has out "aeskeygenassist .* needs AES, which the guest's CPU lacks"
    has out 'model x86-64-v3:1: run the command again to get x86-64-v3:2'
}

run_tests

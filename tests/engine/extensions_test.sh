#!/bin/bash
# New runs have AES, PCLMULQDQ, SHA, ADX and FSGSBASE, and stored runs keep the model without them.
# shellcheck source=tests/engine/lib.sh
. "$(dirname "$0")/lib.sh"

# model_is NAME [RUN]
model_is() {
    expect 0 rewind show "${2:-last}" --json
    holds ".inputs.cpu_model == \"$1\""
}

test_a_new_run_has_them() {
    use_programs
    expect 0 run -- sh -c 'extensions list; grep ^flags /proc/cpuinfo'
    has out '^has aes pclmulqdq sha adx fsgsbase enabled$'
    has out 'pclmulqdq .* aes .* fsgsbase .* adx .*sha_ni'
    model_is x86-64-v3:2
}

test_stress_computes_them_without_the_host_and_changes_nothing() {
    use_programs
    expect 0 run -- sh -ec 'extensions stir; extensions bases'
    has out "^$STIRRED$"
    expect 0 rewind replay last --stress 1
}

test_the_debugger_sees_bases_that_the_kernel_has_not_saved() {
    command -v gdb >/dev/null || skip "gdb is not installed"
    use_programs
    expect 0 run -- extensions bases
    # shellcheck disable=SC2016 # they are gdb's
    expect 0 rewind gdb last "$(steps_of '.kind == "output"')" -- -nx -batch \
        -ex 'printf "bases %#lx %#lx\n", $fs_base, $gs_base'
    has out '^bases 0xf5000 0x65000$'
}

test_a_run_of_the_first_model_keeps_it() {
    use_programs
    local job=(sh -c 'extensions list; extensions stir & extensions bases; echo $?; wait $!; echo $?')
    expect 0 run -- "${job[@]}"
    record_with_first_model
    expect 0 rewind show last --json
    local first
    first=$(jq -r .run out)
    expect 0 rewind log "$first"
    same "$(grep -v Illegal out)" $'has\n132\n132'
    expect 0 rewind replay "$first" --stress 1

    expect 0 rewind fork "$first" "$(steps_of '.kind == "exec"' | sed -n 1p)" --seed 5
    expect 0 rewind log last
    has out '^has$'
    model_is x86-64-v3:1
    for flag in --seed=0 --engine=soft; do
        expect 0 rewind check --run "$first" "$flag" --schedules 2 --json
        holds ".unperturbed == \"$first\""
    done

    # The same kernel has now been booted with both models.
    expect 0 run -- "${job[@]}"
    has out '^has aes'
    expect 0 rewind replay "$first"
}

run_tests

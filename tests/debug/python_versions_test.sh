#!/bin/bash
# Every version of CPython that Rewind knows, as conda-forge builds it, and other ways to link one.
# shellcheck source=tests/e2e/conda_lib.sh
. "$(dirname "$0")/../e2e/conda_lib.sh"
# shellcheck source=tests/debug/python_lib.sh
. "$(dirname "$0")/python_lib.sh"

# Since 3.11 a call is at the line of its `def` for a moment, which is passed over here.
check_every_instruction() {
    local box='between:29 __init__:16'
    cp "$PROGRAMS/calls.py" .
    expect 0 on_host -- "$1" calls.py
    find_pauses
    expect 0 "$BUILD/tests/debug/every_stack" "${PAUSES[@]}"
    grep -vE ' (plain:6|numbers:10|__init__:15|key:19|fail:23)$' out | uniq >stacks
    printf '<module>:39 %s\n' between:{28,29} "$box" "$box numbers:11"{,' plain:7',} "$box" \
        "$box numbers:11" "$box" between:{29,30,'30 key:20',30,31,32,'32 fail:24',32,33,34,35} >wanted
    diff wanted stacks
}

# The copy has no symbols but those that it exports, and finds its library through the link.
check_version() {
    from_conda "$1"
    mkdir bin
    ln -s "$CONDA/lib" lib
    strip -o bin/python3 "$CONDA/bin/python3"
    check_offsets python3
    check_scenes bin/python3
    check_failures bin/python3
    check_every_instruction bin/python3
    check_extension python3
    holds_mixed_frames '' bin/python3
    rm callback.so
    check_embedded python3
}

test_3_9() { check_version python=3.9; }
test_3_10() { check_version python=3.10; }
test_3_11() { check_version python=3.11; }
test_3_12() { check_version python=3.12; }
test_3_13() { check_version python=3.13; }
test_3_13_free_threaded() { check_version python-freethreading=3.13; }
test_3_14() { check_version python=3.14; }
test_3_14_free_threaded() { check_version python-freethreading=3.14; }

test_too_old() {
    from_conda python=3.8
    falls_back 'a CPython older than 3.9' python3
}

test_every_instruction() { check_every_instruction python3; }
test_offsets_of_the_system() { check_offsets python3; }

test_linked_into_a_program() {
    local library
    library=$(setting python3 'get_config_var("LIBPL")')/$(setting python3 'get_config_var("LIBRARY")')
    [ -e "$library" ] || skip "there is no $library"
    check_embedded python3 -no-pie "$library" -lm -lz -lexpat
}

run_tests

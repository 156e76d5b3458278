#!/bin/bash
# Every release of Go that Rewind knows, as conda-forge builds it, and other ways to build a test.
# shellcheck source=tests/e2e/conda_lib.sh
. "$(dirname "$0")/../e2e/conda_lib.sh"
# shellcheck source=tests/debug/go_lib.sh
. "$(dirname "$0")/go_lib.sh"

check_all() {
    build_scenes "$@"
    check_stacks
    check_failures
    check_deadlocks
    check_patience
}

check_release() {
    from_conda "$1"
    CGO_ENABLED=0 check_all
}

test_1_20() { check_release go-nocgo=1.20; }
test_1_21() { check_release go-nocgo=1.21; }
test_1_22() { check_release go-nocgo=1.22; }
test_1_23() { check_release go-nocgo=1.23; }
test_1_24() { check_release go-nocgo=1.24; }
test_1_25() { check_release go-nocgo=1.25; }
test_1_26() { check_release go-nocgo=1.26; }

test_position_independent() { check_all -buildmode=pie; }
test_trimmed_paths() { check_all -trimpath; }
test_race_detector() { check_all -race; }

run_tests

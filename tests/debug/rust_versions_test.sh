#!/bin/bash
# Other releases of Rust, as conda-forge builds them.
# shellcheck source=tests/e2e/conda_lib.sh
. "$(dirname "$0")/../e2e/conda_lib.sh"
# shellcheck source=tests/debug/rust_lib.sh
. "$(dirname "$0")/rust_lib.sh"

check_release() {
    from_conda "$1"
    build_scenes
    check_failures
    check_deadlock
}

test_1_85() { check_release rust=1.85; }
test_newest() { check_release rust; }

run_tests

#!/bin/bash
# Each long-term release of HotSpot and the newest, as conda-forge builds them, with each collector
# and compiler.
# shellcheck source=tests/e2e/conda_lib.sh
. "$(dirname "$0")/../e2e/conda_lib.sh"
# shellcheck source=tests/debug/java_lib.sh
. "$(dirname "$0")/java_lib.sh"

check_compilers() {
    compile Calls.java -g
    check_every_instruction 2 -Xint
    check_every_instruction 600 -XX:TieredStopAtLevel=1
    check_every_instruction 1200 -XX:-TieredCompilation -XX:CompileThreshold=500
}

for release in 11 17 21 ''; do
    spec=openjdk${release:+=$release}
    eval "test_${release:-newest}() { from_conda $spec; check_scenes; check_deadlock; }"
    eval "test_${release:-newest}_race() { from_conda $spec; check_hot_race; }"
    eval "test_${release:-newest}_compilers() { from_conda $spec; check_compilers; }"
done

test_compilers_of_the_system() { check_compilers; }
test_race_in_first_tier() { check_hot_race -XX:TieredStopAtLevel=1; }
test_serial_collector() { check_scenes -XX:+UseSerialGC; }
test_parallel_collector() { check_scenes -XX:+UseParallelGC; }
test_wide_references() { check_scenes -XX:+UseSerialGC -XX:-UseCompressedOops; }

test_compact_headers() {
    from_conda openjdk
    check_scenes -XX:+UseCompactObjectHeaders
}

test_too_old() {
    from_conda openjdk=8
    falls_back HotSpot
}

run_tests

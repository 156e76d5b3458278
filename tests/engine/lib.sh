# shellcheck shell=bash
# For tests that run this folder's programs in a guest.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../e2e/lib.sh"

# What `extensions stir` prints on a real CPU.
# shellcheck disable=SC2034 # for the tests
STIRRED='7e3ebbe2f0885e1d b97c13eff105eb2c 6eede797d15e670b e1e885391a5cbd36'

# Gives the case a root with those programs.
use_programs() {
    ROOT=$PWD/root
    "$TOP/scripts/small-root" "$ROOT" "$BUILD"/tests/engine/{extensions,illegal}
}

# Makes the last run one of the first model.
record_with_first_model() { "$BUILD/tests/engine/record_as" x86-64-v3:1; }

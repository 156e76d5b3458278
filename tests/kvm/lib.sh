# shellcheck shell=bash
# shellcheck source=tests/debug/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../debug/lib.sh"

needs_no_cpu_flag() { ! grep -qwE 'vmx|svm' /proc/cpuinfo || skip "this CPU has the flag"; }

# As `rewind`, and lists in the file `trace` every path that it names to the kernel.
traced() { strace -f -o trace -e trace=%file "$REWIND" "$@"; }

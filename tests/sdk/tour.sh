#!/bin/sh
# Makes every call of the SDK, the last from a child.
set -eu
# shellcheck source=sdk/shell/rewind.sh
. "$(dirname "$0")/rewind.sh"

rewind_test_begin tour
rewind_always holds true
rewind_sometimes seen [ 1 = 1 ]
rewind_sometimes unseen false
rewind_point middle
rewind_always bröken false
rewind_test_end tour 3
rewind_unreachable elsewhere &
wait

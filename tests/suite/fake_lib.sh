# shellcheck shell=bash
# For tests of `rewind suite` with fake_runner.c, in the small root. Sourced after e2e/lib.sh.
# shellcheck source=tests/suite/lib.sh
. "$TOP/tests/suite/lib.sh"

install -D "$BUILD/tests/e2e/fake_runner" "$ROOT/bin/fake_runner"

FAKE=(--root "$ROOT" --epoch "$EPOCH" --memory 128M)
fake() { rewind suite "${FAKE[@]}" "$@"; }

# Each test passes in this order. The cleaner hides the polluter in the reverse order too.
# shellcheck disable=SC2034 # the tests use it
HIDDEN=(victim cleaner-1 polluter cleaner-2 provider brittle sound)

# flakes_in FILE: what a suite's JSON says of each flaky test, but for the effort.
flakes_in() { jq '.tests[] | select(.verdict == "flaky") | del(.tried, .varied)' "$1"; }

# A name and a message that would do harm if they were printed as they are.
SECRET=hunter2-Zq81xW0pLk55
# shellcheck disable=SC2034 # the tests use it
HOSTILE=(--env "API_TOKEN=$SECRET" --env $'MESSAGE=\e[2J\a\r\xff\xc2\x9b]]></failure>\n```\n# '"$SECRET"
    -- fake_runner exact $'group\e[1m' $'victim\e]0;x\a<&"\xfe'"$SECRET" $'broken\e[H'
    $'polluter\e[5m'"$SECRET")

# are_harmless FILE...
are_harmless() {
    for file; do
        iconv -f UTF-8 -t UTF-8 "$file" >/dev/null
        lacks "$file" $'[\x01-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]'
        lacks "$file" "${SECRET:8}"
        has "$file" 'victim.*\*\*\*'
    done
}

#!/bin/bash
# Each kind of delay in an event loop is found in a few trials, and told by the program's own lines.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"

# finds PROGRAM START: the report's first sentence begins with START.
finds() {
    local held other
    cp "$TOP/tests/languages/event_loop/$1" .
    held=$(grep -n '// window$' "$1" | cut -d: -f1)
    other=$(grep -n '// window (other side)$' "$1" | cut -d: -f1)
    expect 1 rewind check --epoch "$EPOCH" --vary schedule --schedules 12 --json -- node "$1"
    holds ".decisions | length == 1 and (.[0] | .line == $held and .meanwhile.line == $other
        and (.summary | length == 2 and (.[0] | startswith(\"$2\") and contains(\"$1:$held\"))))"
}

test_hashes() { finds hashes.js 'A request was delayed: pbkdf2'; }
test_timers() { finds timers.js 'The event loop was held: setTimeout'; }
test_stream() { finds stream.mjs 'A request was delayed: fs.createWriteStream'; }
test_unawaited() { finds unawaited.js 'A request was delayed: fs.promises.writeFile'; }
test_child() { finds child.js 'A child process was held: spawn'; }

run_tests

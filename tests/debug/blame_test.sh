#!/bin/bash
# Finding the last write.
# shellcheck source=tests/debug/lib.sh
. "$(dirname "$0")/lib.sh"

# blames EXPRESSION WORDS [FILTER]: its last write before the pause is on the line with that comment.
blames() {
    expect 0 rewind blame last --at "$PAUSE" "$1" --json
    holds ".[0] | .line == $(line_of "$2") and ${3:-true}"
}

test_mylib() {
    record_mylib_failure
    local cleared
    cleared=$(grep -n 'p->queue = NULL' pool.c | cut -d: -f1)
    expect 0 rewind where last failure --json
    holds '.frames[0].source | .lines[3] | test("p->queue->")'
    expect 0 rewind blame last --at failure 'p->queue' --reads --json
    holds ".[0] | .expression == \"p->queue\" and .function == \"pool_shutdown\" and .line == $cleared
        and .tid == .pid and (.others | length > 0) and .reads[-1].tid != .tid"
    expect 0 rewind where last "$(jq -r '.[0].at' out)" --json
    holds ".frames[0].line == $cleared"
    drive failure -- 'watch -l p->queue' reverse-continue
    in_order '^Thread 1 .* hit Hardware watchpoint' "pool_shutdown .*pool.c:$cleared"
}

test_every_kind_of_writer() {
    scene writes 0
    blames 'text[2]' 'kernel write' '.kernel and .inside == "read"'
    blames text 'copies the page' '.size == 16 and .byte == 15'
    blames 'shared[0]' 'child write' '.pid == 101 and .before == "0" and .value == "9"'
    blames 'shared[1]' 'file write' '.pid == 101 and .kernel'
    blames inherited 'before the fork' '.pid == 100'
    blames table 'in the table' '.byte == 40 * 4096 + 5'
    blames counter 'same value' '.before == .value'
    expect 0 rewind blame last --at "$PAUSE" initial 'table[0]' 'apart[2000]' --json
    holds 'length == 3 and all(.written == false and .step == null)'
}

test_the_last_of_five_million_writes() {
    scene writes 0
    PAUSE=$(steps_of '.kind == "fork"')
    blames counter 'hot write' '.before == "4999998"'
}

test_a_child_has_its_parents_writes() {
    scene writes 0
    expect 0 rewind blame last --at "$(steps_of '.kind == "exit" and .pid == 101')" inherited --json
    holds ".[0] | .pid == 100 and .line == $(line_of 'before the fork')"
}

test_reads() {
    scene writes 0
    expect 0 rewind blame last --at "$PAUSE" inherited 'shared[0]' --reads --json
    holds "map(.reads | map(.line)) == [[$(line_of 'same value'), $(line_of 'same value'),
        $(line_of reads)], [$(line_of reads)]]"
    expect 0 rewind blame last --at "$PAUSE" inherited --reads
    in_order '^inherited = 3' 'last written at step [0-9]+\+[0-9]+ by thread 100' '3 accesses since'
}

test_keyframes_change_no_answer() {
    scene writes 0
    local expected
    rewind remove last >/dev/null
    expect 0 on_host --no-keyframes -- ./program writes
    expected=$(rewind blame last --no-keyframes --at "$PAUSE" 'text[2]' inherited table --json)
    expect 0 on_host --keyframe-interval 5ms -- ./program writes
    same "$(rewind blame last --at "$PAUSE" 'text[2]' inherited table --json)" "$expected"
}

test_refusals() {
    build cleared.c 2
    expect 139 on_host -- ./program
    refused "'nothing'" rewind blame last --at failure nothing
    refused 'not kept in memory' rewind blame last --at failure 'value + 1'
    refused 'EXPR' rewind blame last --at failure
    refused 'not a step' rewind blame last --at soon value
}

test_a_null_pointer_on_the_way_is_blamed() {
    build cleared.c 0
    expect 139 on_host -- ./program
    expect 0 rewind blame last '*box->item' 'box->item[2]' --json
    holds "all(.expression == \"box->item\" and .line == $(line_of clears))"
    holds '.[0].asked == "*box->item"'
    expect 0 rewind blame last '*box->item'
    has out '^\*box->item cannot be read, because box->item leads nowhere'
}

run_tests

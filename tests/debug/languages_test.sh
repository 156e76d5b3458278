#!/bin/bash
# One bug in each language, built with and without optimisation, through where, blame and gdb.
# shellcheck source=tests/debug/lib.sh
. "$(dirname "$0")/lib.sh"

# follow SOURCE LEVEL STATUS FUNCTION POINTER [POINTER_FOR_GDB]
follow() {
    build "$1" "$2"
    expect "$3" on_host -- ./program
    [ "$3" != 139 ] || has err "$(place_of crashes)"
    expect 0 rewind where last failure --json
    holds ".frames[0] | .function == \"$4\" and .line == $(line_of crashes)
        and (.file | endswith(\"/$SOURCE\")) and (.source.lines | any(endswith(\"crashes\", \"crashes */\")))"
    holds ".frames[1].line == $(line_of 'second call')"

    expect 0 rewind blame last --at failure "$5" --json
    holds ".[0] | .line == $(line_of clears) and (.file | endswith(\"/$SOURCE\"))"

    drive failure --no-kernel -- "set \$address = $(jq -r '.[0].value_address' out)" bt 'set language c' "watch -l ${6:-$5}" reverse-continue bt delete \
        "break $(place_of counts)" reverse-continue bt delete reverse-finish bt
    in_order "^#[0-9]+ .*$(place_of crashes)" 'New value' "^#0 .*$(place_of clears)" \
        "Breakpoint 2, .*$(place_of counts)" "^#1 .*$(place_of 'first call')" \
        "^#0 .*$(place_of 'first call')"

    drive 0 --no-kernel -- "break $(place_of counts)" continue delete \
        "tbreak $(place_of crashes)" continue reverse-next "frame" next reverse-step frame \
        finish stepi reverse-stepi continue
    local before
    before="^#0 .*$SOURCE:($(line_of counts)|$(($(line_of crashes) - 1)))\$"
    in_order "Temporary breakpoint 2, " "$before" "$before" '^took 43' 'received signal SIGSEGV'
}

test_c_plain() { follow cleared.c 0 139 take 'box->item'; }
test_c_optimised() { follow cleared.c 2 139 take shelf.item; }
test_cplusplus_plain() { follow cleared.cc 0 139 store::Box::take 'this->item'; }
test_cplusplus_optimised() { follow cleared.cc 2 139 store::Box::take store::shelf.item; }
test_rust_plain() { follow cleared.rs 0 139 cleared::take 'shelf->item'; }
# The compiler splits that variable, and gdb can then watch only an address.
test_rust_optimised() { follow cleared.rs 2 139 cleared::take cleared::SHELF.item "*(long *)\$address"; }
test_go_plain() { follow cleared.go 0 2 main.take 'b->item' b.item; }
test_go_optimised() { follow cleared.go 2 2 main.take main.shelf.item "'main.shelf'.item"; }

run_tests

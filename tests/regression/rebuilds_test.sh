#!/bin/bash
# Each basic bug in the C programs of tests/races must come back under --against once its lines have
# moved and it is built without optimisation, and its fixed version must hold.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
# shellcheck source=tests/regression/lib.sh
. "$TOP/tests/regression/lib.sh"

# examine CAUSE SOURCE
examine() {
    cp "$TOP/tests/races/$2" t.c
    gcc -O2 -g -pthread -o t t.c
    expect 1 search --vary "$1" --schedules 2000 --save race.txt -- ./t
    sed -i '1i int unrelated(int x) {\n return x + 1;\n}' t.c
    gcc -O0 -g -pthread -o t t.c
    expect 1 search --against race.txt --no-narrow -- ./t
    gcc -O2 -g -pthread -DFIXED -o t t.c
    expect 0 search --against race.txt --schedules 32 -- ./t
}

test_source_that_was_edited_after_the_run_is_not_trusted() {
    build nonatomic_counter.c ''
    expect 1 search --vary schedule --json -- ./t
    mv out holds.json
    expect 1 rewind run --epoch "$EPOCH" --backdate --env A=1 --decisions holds.json -- ./t
    build nonatomic_counter.c '1s/^/\n\n\n\n/' -O1
    expect 1 force last --save race.txt -- ./t
    has race.txt '^  function new_request_id'
    lacks race.txt '^  source'
}

test_a_script_must_still_be_run() {
    cp "$TOP/tests/races/pipefail_sigpipe.sh" a.sh
    expect 1 search --vary schedule --save race.txt -- bash a.sh
    sed -i '2i true' a.sh
    expect 1 force race.txt -- bash a.sh
    expect 0 force race.txt -- bash a.sh fixed
    holds '.against.windows[0].match == "program"'
    expect 2 force race.txt -- bash -c 'echo | cat'
}

while read -r set cause source; do
    [[ $set != basic || $source != *.c ]] || eval "test_${source%.c}() { examine $cause $source; }"
done <"$TOP/tests/races/list"

run_tests

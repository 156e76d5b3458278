#!/bin/bash
# Each basic bug in the C programs of tests/races must come back under --against once its lines have
# moved and it is built without optimisation, and its fixed version must hold.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"

search() { env -i REWIND_HOME="$REWIND_HOME" "$REWIND" check --json --epoch "$EPOCH" --backdate "$@"; }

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

while read -r set cause source; do
    [[ $set != basic || $source != *.c ]] || eval "test_${source%.c}() { examine $cause $source; }"
done <"$TOP/tests/races/list"

run_tests

#!/bin/bash
# The search switches CPython's threads at a line of the program's, and such a hold is like any other.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
# shellcheck source=tests/languages/aimed_lib.sh
. "$(dirname "$0")/aimed_lib.sh"

export PATH=/usr/bin:$PATH

force() { on_wallet check --jobs 1 --against race.txt --schedules 0 --json; }

test_a_lost_update_is_found_repeated_and_fixed() {
    local run step
    finds_the_lost_update --save race.txt
    holds '.decisions[0] | .handover != null and .min_ns == 0 and .summary[0] ==
        "Thread worker-a was held in withdraw at wallet.py:15, after reading self.balance."'
    holds '[.places[] | select(.role != "failure") | .line] == [15, 16]'
    run=$(jq -r .failing out) step=$(jq .decisions[0].step out)
    mv out holds.json
    expect 1 on_wallet run --decisions holds.json
    has err ' exited:1 '
    expect 0 rewind export "$run" --replayable -o run.rwd
    expect 0 rewind remove "$run"
    expect 0 rewind import run.rwd
    expect 0 rewind replay "$run"
    # The snapshot between the hold's two parts must know that the second is to come.
    expect 0 rewind fork "$run" $((step + 1)) --seed 1
    has out ' exited:1 '
    expect 0 rewind events last
    same "$(count_matches out ' hold at ')" 2

    has race.txt '^  language python$'
    edit '1s/^/\n\n\n/; s/withdraw/take/'
    expect 1 force
    holds '.against | .verdict == "failed" and .windows[0].now == "take at wallet.py:18"'
    edit 's/( +)(left = .*)/\1with self.lock:\n\1    \2/; s/self.balance = left/    &/'
    expect 0 force
    holds '.against | .verdict == "held" and .forced > 0 and all(.windows[]; .state == "tested")'
    edit 's/target=wallet.withdraw/target=after_fee/; s/!= 78/!= 100/'
    expect 2 force
    holds '.against.windows[0].state == "unreached"'
}

run_tests

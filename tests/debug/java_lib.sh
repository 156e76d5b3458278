# shellcheck shell=bash disable=SC2016 # the dollars are Java's and jq's
# What Rewind shows of Java programs, on whichever JDK is first in PATH.
# shellcheck source=tests/debug/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# compile SOURCE [FLAG...]: as a module of a Maven project would be, and sets $SOURCE and $CLASSES.
compile() {
    local package
    package=$(sed -n 's/^package \(.*\);$/\1/p' "$TOP/tests/debug/java/$1")
    SOURCE=$PWD/core/src/main/java/${package:+$package/}$1 CLASSES=core/target/classes
    install -D "$TOP/tests/debug/java/$1" "$SOURCE"
    javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC "${@:2}" -d "$CLASSES" "$SOURCE"
}

# record STATUS WORD...: runs java, and sets $PAUSES to the steps at which it printed a line.
record() {
    expect "$1" rewind run --epoch "$EPOCH" -- java -Xmx32m -Xmn2m -cp "$CLASSES" "${@:2}"
    mapfile -t PAUSES < <(steps_of '.kind == "output" and (.text | test("^(pause|begins|ends)"))')
}

# prints STEP EXPRESSION VALUE...
prints() {
    local step=$1 options=() wanted=''
    while shift && [ $# -gt 0 ]; do
        options+=(--print "$1")
        wanted+="$1 = $2"$'\n'
        shift
    done
    expect 0 rewind where last "$step" "${options[@]}"
    same "$(sed -E 's/@[0-9a-f]+/@/g' out)" "${wanted%$'\n'}"
}

# blames STEP EXPRESSION METHOD COMMENT
blames() {
    expect 0 rewind blame last --at "$1" "$2" --json
    holds ".[0] | .function == \"shop.Scenes.$3\" and .line == $(line_of "$4")"
}

check_values() {
    expect 0 rewind where last "${PAUSES[0]}" --json
    holds '.name == "main" and [.frames[] | select(.own).function] ==
        ["shop.Scenes.pause", "shop.Scenes.values", "shop.Scenes.main"]'
    holds ".frames[1] | .file == \"$SOURCE\" and .line == $(line_of values) and .language == \"java\"
        and (.source.lines | any(endswith(\"// values\")))
        and [.arguments[].name] == [\"this\", \"big\", \"text\", \"ratio\"]"
    holds '.inner_frames | any(.function == "java.io.PrintStream.println" and .line > 0)'
    prints "${PAUSES[0]}" big 1099511627776 text '"key"' ratio 0.1 letter "'x'" half 0.5 boxed 1000 \
        account 'Scenes$Account@ {owner = "Zoë €😀\n", balance = -5, partner = null}' \
        colour GREEN list '["a", "b"]' 'linked[2]' 9 deque '[6, 7, 8, 9]' set '["a", "b"]' \
        'map[17]' '"seventeen"' tree '{"a": true, "b": false}' 'byColour[colour]' '"go"' \
        'TABLE[text].balance' -5 'TABLE["key"].partner' null counter 42 shop.Scenes.counter 42 \
        numbers '[1, 2, 3]' 'this.numbers[1]' 2 numbers.length 3 Colour.RED RED
}

check_compiled_frames() {
    expect 0 rewind where last "${PAUSES[1]}" --json
    holds "[.frames[1:4][] | [.function, .line]] == [[\"shop.Scenes.leaf\", $(line_of leaf)],
        [\"shop.Scenes.middle\", $(line_of middle)], [\"shop.Scenes.compiled\", $(line_of compiled)]]"
    holds '.frames[1].inlined'
    holds '.frames[2].arguments | .[1].value == "1099511627776" and (.[2].value | contains("\"hot\""))'
    blames "${PAUSES[1]}" account.balance deposit 'hot addition'
}

check_locks() {
    expect 0 rewind where last "${PAUSES[2]}" --all --json
    local threads='.threads | map({key: .name, value: .}) | from_entries'
    holds "$threads"' | .main as $main | ."a thread with a long name" as $blocked
        | "held by thread \($main.tid) (main)" as $held
        | ($main.holds[0] | test("^the monitor of Scenes.Account@"))
        and $blocked.waits_for == "\($main.holds[0]), \($held)" and $blocked.awaited_tid == $main.tid
        and $blocked.holds == ["the monitor of Scenes.class"]
        and (.locker.waits_for | startswith("ReentrantLock@") and endswith($held))
        and .joiner.waits_for == "thread \($blocked.tid) (a thread with a long name) to end"
        and (.latched | .awaited_tid == null and (.waits_for | startswith("CountDownLatch@")))
        and (.sleeper | .holds == [] and (.waits_for | test("^a notify.. on .*, with a timeout")))'
    holds "$threads | .\"a thread with a long name\".frames[0].line == $(line_of blocks)"
}

# The collector has moved all of these, and the map and the list have grown.
check_blame() {
    local pair
    for pair in 'account.balance:sets balance' 'account.owner:sets owner' 'TABLE["k"]:puts' \
        'list[0]:adds' "$@"; do
        blames "${PAUSES[3]}" "${pair%:*}" moved "${pair#*:}"
    done
    holds '[.[0].others[].name] | any(. == "locker") and all(test("Compiler|VM Thread") | not)'
}

check_failure() {
    has err "Scenes.java:$(line_of throws)"
    expect 0 rewind where last failure --json
    holds ".frames[0] | .function == \"shop.Scenes.raise\" and .line == $(line_of throws)"
}

# check_scenes [FLAG...]
check_scenes() {
    compile Scenes.java -g
    record 1 -Xbatch -XX:TieredStopAtLevel=1 "$@" shop.Scenes
    check_failure
    check_values
    check_compiled_frames
    check_locks
    check_blame 'counter:sets counter'
}

check_deadlock() {
    compile Hangs.java -g
    expect 124 rewind run --epoch "$EPOCH" --json -- java -cp "$CLASSES" Hangs
    holds '.outcome == "deadlock" and .virtual_ns > 15e9 and .virtual_ns < 20e9'
    holds "[.waits[].line] == [$(line_of 'wants the lock'), $(line_of 'wants the monitor')]"
    holds '.waits | .[0].awaited_tid == .[1].tid and .[1].awaited_tid == .[0].tid
        and (.[0].text | test("ReentrantLock@.*held by thread [0-9]+ .other"))
        and (.[1].text | test("the monitor of Object@.*held by thread [0-9]+ .main"))'
}

# check_hot_race [FLAG...]
check_hot_race() {
    compile Hot.java -g
    expect 1 rewind check --epoch "$EPOCH" --json --where -- java -Xbatch "$@" -cp "$CLASSES" Hot
    holds ".decisions | length == 1 and (.[0] | .function == \"Hot.add\"
        and .line > $(($(line_of stores) - 3)) and .line <= $(line_of stores)
        and .meanwhile.line == $(line_of stores) and .meanwhile.access.expression == \"this.total\")"
    # A replay compares the machine with any keyframe that the search has left.
    local run
    for run in $(rewind ls --json | jq -r '.[].run'); do expect 0 rewind replay "$run"; done
}

# check_every_instruction ROUNDS [FLAG...]: of the last rounds of Calls, which has been compiled.
check_every_instruction() {
    record 0 -Xbatch "${@:2}" Calls "$1"
    "$BUILD/tests/debug/every_stack" "${PAUSES[0]}" "${PAUSES[1]}" >stacks
    python3 "$TOP/tests/debug/java/check_stacks.py" "$SOURCE" <stacks
}

# falls_back VERSION [FLAG...]
falls_back() {
    compile Calls.java
    record 0 "${@:2}" Calls 0
    expect 0 rewind where last "${PAUSES[0]}"
    has out "Rewind cannot read $1"
    has out Java_java_io_FileOutputStream_writeBytes
    lacks out Calls.main
}

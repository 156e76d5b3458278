# shellcheck shell=bash
# What the tests of each language share.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"

# tours SOURCE COMMAND...: the command, which is `run` or like it, makes the marks of a tour, as a
# user with no privileges. Unless SOURCE is empty, a mark's place is its line in that file.
tours() {
    local source=$1 place
    expect 0 "$2" --user 65534 "${@:3}"
    has err 'always "bröken" is false'
    expect 0 rewind events last --kind mark --json
    holds 'map(.sdk | [.kind, .ok, .name]) == [["begin", true, "tour"], ["sometimes", true, "seen"],
        ["sometimes", false, "unseen"], ["point", true, "middle"], ["always", false, "bröken"],
        ["end", false, "tour"], ["unreachable", false, "elsewhere"]]'
    place=$(jq -r '.[3].sdk.place' out)
    [ -z "$source" ] ||
        same "${place##*/}" "$source:$(grep -n middle "$TOP/tests/sdk/$source" | cut -d: -f1)"
}

# does_nothing_here COMMAND...
does_nothing_here() {
    expect 0 "$@"
    same "$(cat out err)" ""
    [ ! -e /dev/rewind ] || fail "/dev/rewind exists on the host"
}

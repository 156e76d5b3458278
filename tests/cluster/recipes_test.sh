#!/bin/bash
# The workflow in examples/ci and the recipe in docs/ci.md, as they are written there.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"

WORKFLOW=$TOP/examples/ci/rewind.yml

test_actionlint_accepts_the_workflow() {
    local actionlint
    if ! actionlint=$(command -v actionlint); then
        command -v micromamba >/dev/null || skip "there is neither actionlint nor micromamba"
        actionlint=$BUILD/actionlint/bin/actionlint
        [ -x "$actionlint" ] ||
            timeout 200 micromamba create -qy -p "$BUILD/actionlint" -c conda-forge actionlint ||
            skip "micromamba cannot get actionlint"
    fi
    "$actionlint" "$WORKFLOW"
    sed 's/matrix\.shard/matrix.absent/' "$WORKFLOW" >broken.yml
    expect 1 "$actionlint" broken.yml
}

# step JOB NAME: runs that step's script as a runner would.
step() {
    /usr/bin/python3 - "$WORKFLOW" "$@" >"$RUNNER_TEMP/step.sh" <<'END'
import sys, yaml
path, job, name = sys.argv[1:]
steps = yaml.safe_load(open(path))["jobs"][job]["steps"]
print(next(step["run"] for step in steps if step.get("name") == name))
END
    PATH=$(cat "$GITHUB_PATH"):/usr/bin:/bin bash -e "$RUNNER_TEMP/step.sh"
}

test_the_workflow_finds_the_race_and_keeps_it() {
    export RUNNER_TEMP=$PWD/temp GITHUB_PATH=$PWD/path GITHUB_STEP_SUMMARY=$PWD/summary.md
    export GITHUB_RUN_NUMBER=17 SHARDS=2 SHARD
    mkdir temp
    echo "$BUILD" >path
    cp -r "$TOP/examples/mylib" .
    for SHARD in 1 2; do
        (cd mylib && step search Search)
    done
    rm -r mylib "$REWIND_HOME"
    cp temp/shard-*.json .
    expect 1 step report Merge
    has summary.md '2 of 2 shards found a failure'
    has summary.md 'pool\.c:'
    rewind import temp/failure-2.rwd
    expect 0 rewind replay "$(jq -r .failing shard-2.json)"
}

commit() { git add -A && git commit -qm "$1" --allow-empty; }

# A history in which mylib is sound, then for a while does not build, and later gets its race.
make_history() {
    export GIT_CONFIG_GLOBAL=/dev/null GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@localhost}
    cp -r "$TOP/examples/mylib" .
    cd mylib
    printf '%s\n' build out err >.gitignore
    git init -q -b main
    patch -s -p1 <fix.patch
    commit sound
    git tag v1.0
    commit idle
    echo '#error' >>pool.h
    commit broken
    commit 'still broken'
    sed -i '$d' pool.h
    commit mended
    patch -s -R -p1 <fix.patch
    commit racy
    commit later
}

recipe() {
    sed -n '/^git bisect start/,/^```/p' "$TOP/docs/ci.md" | sed '$d' >../recipe.sh
    PATH=$BUILD:/usr/bin:/bin sh -e ../recipe.sh
}

test_bisecting_finds_the_commit_with_the_race() {
    make_history
    expect 0 recipe
    has out "^$(git rev-parse main^) is the first bad commit"
    git bisect log | grep '^# skip: .* broken'
}

test_a_refusal_ends_the_bisection_and_skips_nothing() {
    make_history
    touch ../file
    if REWIND_HOME=$PWD/../file recipe >out 2>err; then fail "it went on"; fi
    has err 'rewind: '
    git bisect log >../log
    lacks ../log '^git bisect (good|bad)|^# skip: .* (idle|mended|racy)'
}

run_tests

#!/bin/bash
# The README's install commands, in a fresh clone of the last commit. Only the caches of the
# kernel and of npm are shared with this build.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"

test_a_clone_installs_as_the_readme_says() {
    git -C "$TOP" rev-parse HEAD >/dev/null || skip "this source is not a git repository"
    git clone --quiet "file://$TOP" rewind
    sed -n '/^## Install/,/^## /p' rewind/README.md | awk '/^```$/ { exit } on; /^```sh/ { on = 1 }' >commands
    has commands '^make install'

    npm_config_cache=$(npm config get cache)
    export npm_config_cache npm_config_offline=true REWIND_NO_INSTALL=1
    export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}
    export HOME=$PWD/user
    unset MAKEFLAGS MAKELEVEL
    expect 0 env -C rewind bash -e ../commands
    same "$(git -C rewind status --short)" ""
    rm -rf rewind

    REWIND=$HOME/.local/bin/rewind
    cp -r "$HOME/.local/share/doc/rewind/examples/mylib" .
    cd mylib
    expect 1 rewind check --setup make -- build/pool_test
    has out 'in take_job at .*pool.c:34'
}

run_tests

#!/bin/bash
# Real test runners: with nothing to run, with something, and with a cache of results.
# Those that Debian lacks are taken from npm and conda-forge, unless they are in PATH.
# shellcheck disable=SC2016 # the guest's shell expands these
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
# shellcheck source=tests/e2e/conda_lib.sh
. "$TOP/tests/e2e/conda_lib.sh"
# shellcheck source=tests/judge/runners_lib.sh
. "$TOP/tests/judge/runners_lib.sh"
unset MAKEFLAGS MAKELEVEL

rewind() { REWIND_HOME=$WORK/home "$REWIND" "$@"; }

# from_npm PROGRAM VERSION
from_npm() {
    command -v "$1" >/dev/null && return
    npm install --silent --prefix "$WORK/$1" "$1@$2" || skip "npm cannot install $1"
    PATH=$WORK/$1/node_modules/.bin:$PATH
}

# need_or_fetch PROGRAM VERSION
need_or_fetch() { command -v "$1" >/dev/null || from_conda "$1=$2"; }

in_guest_too() {
    expect "$1" rewind run "${@:2}"
    cat out err >both
    has both 'it has run in the guest'
}

test_go_however_it_is_started() {
    need go gotestsum
    make_go_module
    printf 'export GOFLAGS=-tags=chosen -vet=off\ntest:\n\tgo test ./...\n' >Makefile
    in_guest_too 2 -- make test
    gotestsum >/dev/null
    in_guest_too 1 -- gotestsum
    in_guest_too 126 --setup 'go test ./...' -- true
    expect 0 rewind run --setup 'go test -run Passes .' -- go test -run Passes .
    lacks out cached
    expect 0 rewind run -- sh -c 'go env GOFLAGS; go clean -testcache'
    same "$(cat out)" '-tags=chosen -vet=off'
    in_guest_too 1 --mount "$GOCACHE:/mnt/cache" -e GOCACHE=/mnt/cache -- go test ./...
}

test_go_in_a_root() {
    need go
    local go_root
    go_root=$(go env GOROOT)
    make_go_module
    cp -rL "$go_root" ../go
    "$TOP/scripts/small-root" ../root "$go_root/bin/go=/bin/go"
    in_guest_too 1 --root ../root --mount "../go:$go_root" --mount ".:$PWD" --cwd "$PWD" \
        --mount "$GOCACHE:/cache" -e GOCACHE=/cache -e "GOROOT=$go_root" -e CGO_ENABLED=0 -- \
        sh -c 'set -- go test -tags=chosen -vet=off .; rm -f /dev/rewind; "$@" && touch /dev/rewind && "$@"'
}

test_go_without_tests() {
    need go gotestsum
    make_go_module
    untested 'no test files' go test ./plain
    untested 'no test' go test -json -run Absent ./...
    untested 'go starts none' sh -c 'go test ./plain >log'
    untested 'no test ran' gotestsum -- -run Absent ./...
    searched go test -run Passes ./...
    go test -c
    untested 'no tests to run' ./m.test -test.run Absent
}

test_python() {
    need pytest-3
    untested 'Ran 0 tests' /usr/bin/python3 -m unittest
    untested 'no tests ran' pytest-3
    untested 'exits with 5' sh -c 'pytest-3 >log || true'
    cat >test_a.py <<'END'
import unittest
class Skips(unittest.TestCase):
    @unittest.skip("why")
    def test_skips(self): pass
class Passes(unittest.TestCase):
    def test_passes(self): pass
END
    untested 'skipped=1' /usr/bin/python3 -m unittest test_a.Skips
    searched /usr/bin/python3 -m unittest
    untested '2 deselected' pytest-3 -q -k absent
    untested '1 skipped' pytest-3 --color=yes -k Skips
    searched pytest-3
    searched sh -c 'pytest-3 -k absent; pytest-3 >log'
}

test_python_with_many_or_whole_classes_skipped() {
    need pytest-3
    cat >test_many.py <<'END'
import pytest
@pytest.mark.skip
@pytest.mark.parametrize("n", range(100))
def test_skips(n): pass
END
    untested '100 skipped' pytest-3 -q test_many.py
    cat >test_class.py <<'END'
import unittest
class Passes(unittest.TestCase):
    def test_passes(self): pass
class Skips(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise unittest.SkipTest("why")
    def test_skips(self): pass
END
    searched /usr/bin/python3 -m unittest test_class
    searched /usr/bin/python3 -m unittest -v test_class
}

test_ctest_and_meson() {
    need ctest meson
    untested 'No test configuration' ctest
    printf '%s\n' 'add_test(skips sh -c "exit 77")' 'add_test(passes true)' \
        'set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)' >CTestTestfile.cmake
    untested 'No tests were found' ctest -R absent
    untested 'No tests were found' ctest -R absent --no-tests=error
    untested Skipped ctest -R skips
    searched ctest
    searched ctest -Q

    echo "project('p')" >meson.build
    meson setup b >/dev/null
    untested 'No tests defined' meson test -C b --no-rebuild
    printf '%s\n' "test('skips', find_program('sh'), args: ['-c', 'exit 77'])" \
        "test('passes', find_program('true'))" >>meson.build
    ninja -C b >/dev/null
    untested 'Ok: +0' meson test -C b --no-rebuild skips
    searched meson test -C b --no-rebuild
    untested 'no work to do' ninja -C b
}

test_googletest() {
    printf '#include <gtest/gtest.h>\nTEST(A, Passes) {}\nTEST(A, Skips) { GTEST_SKIP(); }\n' >a.cc
    g++ a.cc -lgtest -lgtest_main -o a || skip 'there is no GoogleTest'
    untested '0 tests' ./a --gtest_filter=Absent
    untested '0 tests' sh -c './a --gtest_filter=A.Skips | cat'
    searched ./a
    searched sh -c './a --gtest_filter=Absent; ./a'
}

test_cargo() {
    need cargo
    cargo init -q --lib --vcs none --name a
    cargo test -q >/dev/null
    untested '0 passed' cargo test --offline absent
    searched cargo test --offline
}

test_node() {
    untested 'pass 0' node --test
    echo 'require("node:test")("passes", () => {})' >a.test.js
    searched node --test
    echo 'require("node:test").skip("skips", () => {})' >a.test.js
    echo '{"scripts": {"pretest": "node -e 0", "test": "node --test"}}' >package.json
    untested 'pass 0' npm test
}

test_jest() {
    from_npm jest 29
    echo '{"scripts": {"test": "jest --passWithNoTests"}}' >package.json
    untested 'No tests found' npm test
    echo 'test("passes", () => {})' >a.test.js
    untested '1 skipped' jest -t absent
    searched jest
}

test_vitest() {
    from_npm vitest 2
    untested 'No test files found' vitest run --passWithNoTests
    echo 'test("passes", () => {})' >a.test.js
    untested '1 skipped' vitest run --globals -t absent
    searched vitest run --globals
}

test_mocha() {
    from_npm mocha 10
    echo 'it("passes", () => {})' >a.js
    untested '0 passing' mocha a.js --grep absent
    searched mocha a.js
}

test_ruby_php_and_perl() {
    need rspec phpunit prove
    untested '0 examples' rspec
    untested '0 runs' ruby -e 'require "minitest/autorun"'
    echo 'RSpec.describe("a") { it("passes") {} }' >a_spec.rb
    searched rspec a_spec.rb
    echo '<?php class ATest extends PHPUnit\Framework\TestCase {
        function testPasses() { $this->assertTrue(true); } }' >ATest.php
    untested 'No tests executed' phpunit --filter absent .
    searched phpunit .
    untested NOTESTS prove .
    echo 'use Test::More tests => 1; pass' >a.t
    searched prove .
}

FAILS_IN_GUEST='if [ -e /dev/rewind ]; then echo it has run in the guest; exit 1; fi'

make_workspace() {
    mkdir -p repo/a
    cd repo
    echo '{"name": "r", "workspaces": ["a"], "packageManager": "npm@10.0.0"}' >package.json
    echo '{"name": "a", "scripts": {"test": "sh test.sh"}}' >a/package.json
    echo "$FAILS_IN_GUEST" >a/test.sh
    printf 'out\nerr\nboth\n.turbo\n.nx\nnode_modules\n' >.gitignore
    npm install --silent --offline
    git init -q
    export TURBO_TELEMETRY_DISABLED=1 NX_DAEMON=false
}

test_turbo() {
    from_npm turbo 2
    make_workspace
    echo '{"tasks": {"test": {}}}' >turbo.json
    turbo test >/dev/null
    in_guest_too 1 -- turbo test
    untested 'cached.*cache hit' env TURBO_FORCE=false turbo test
}

test_nx() {
    from_npm nx 20
    make_workspace
    ln -s "$(dirname "$(command -v nx)")/../nx" node_modules/nx
    echo '{"targetDefaults": {"test": {"cache": true}}}' >nx.json
    nx test a >/dev/null
    in_guest_too 1 -e NX_DAEMON -- nx test a
    untested 'cached.*nx run a:test' env -u NX_SKIP_NX_CACHE NX_DAEMON=false nx test a
}

test_maven() {
    need mvn
    local plugins=/usr/share/maven-repo/org/apache/maven/plugins version
    [ -d $plugins/maven-surefire-plugin ] || skip 'there is no Surefire'
    version=$(basename -a $plugins/maven-surefire-plugin/[0-9]* | sort -V | tail -n 1)
    echo '<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId>
        <artifactId>a</artifactId><version>1</version></project>' >pom.xml
    untested 'No tests to run' mvn -B -o -Dmaven.repo.local=/usr/share/maven-repo \
        "org.apache.maven.plugins:maven-surefire-plugin:$version:test"
}

test_gradle() {
    need_or_fetch gradle 9
    [ -e /usr/share/java/junit4.jar ] || skip 'there is no JUnit'
    export GRADLE_USER_HOME=$PWD/gradle-home
    local gradle=(gradle --offline --no-daemon --build-cache test)
    mkdir -p p/src/test/java
    cd p
    touch settings.gradle
    echo 'plugins { id "java" }
        dependencies { testImplementation files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar") }
        test { testLogging.exceptionFormat = "full" }' >build.gradle
    echo 'public class ATest { @org.junit.Test public void onHost() {
        if (new java.io.File("/dev/rewind").exists()) throw new Error("it has run in the guest"); } }' \
        >src/test/java/ATest.java
    "${gradle[@]}" >/dev/null
    printf 'test:\n\t%s\n' "${gradle[*]}" >Makefile
    in_guest_too 2 -m 4G -- make test
    expect 2 search -m 4G -- nice "${gradle[@]}"
    holds '.failure | test("cached.*:test UP-TO-DATE")'
}

test_gradle_with_a_task_that_only_gathers() {
    need_or_fetch gradle 9
    export GRADLE_USER_HOME=$PWD/gradle-home
    local gradle=(gradle --offline --no-daemon test)
    mkdir -p p/lib p/own
    cd p
    echo 'include "lib", "own"' >settings.gradle
    echo 'plugins { id "jvm-toolchains"; id "java-base" }
        task testDebugUnitTest(type: Test) { testClassesDirs = files(); classpath = files() }
        task test(dependsOn: testDebugUnitTest)' >lib/build.gradle
    echo 'task cases { outputs.upToDateWhen { true }; doLast {} }
        task test(dependsOn: cases)' >own/build.gradle
    echo 'task test { doLast {} }' >build.gradle
    "${gradle[@]}" >native
    has native ':lib:test UP-TO-DATE'
    expect 2 search -m 4G -- "${gradle[@]}"
    holds '.failure | test("cached.*:own:test UP-TO-DATE")'
    expect 0 rewind log last
    has out ':lib:test SKIPPED'
}

test_bazel() {
    need_or_fetch bazel 6 # later ones download their rules
    export HOME=$PWD/user
    local bazel=(bazel --batch "--output_base=$PWD/output" test --test_output=errors
        --experimental_repository_disable_download //:a)
    mkdir user p
    cd p
    touch WORKSPACE
    cat >rule.bzl <<END
def _make(ctx):
    ctx.actions.write(ctx.outputs.executable, "#!/bin/sh\n$FAILS_IN_GUEST", True)
script_test = rule(_make, test = True)
END
    printf 'load(":rule.bzl", "script_test")\nscript_test(name = "a")\n' >BUILD
    "${bazel[@]}"
    in_guest_too 3 -m 4G -- "${bazel[@]}"
    expect 2 search -m 4G -- nice "${bazel[@]}"
    holds '.failure | test("cached")'
}

run_tests

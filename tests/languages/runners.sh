# shellcheck shell=sh
# Sourced by each case's `run` and `setup`, from the case's own folder. Nothing is written there.
# What is built goes under $CASES_BUILD, in a folder named after the case's whole path, so that
# neither two users nor two checkouts share one.

builds=${CASES_BUILD:-/tmp/rewind-cases-$(id -u)}
build=$builds$PWD
junit4=/usr/share/java/junit4.jar
junit5=/usr/share/java/junit-platform-console-standalone.jar

give_up() {
    echo "$0: $*" >&2
    exit 99
}

make_build_folder() {
    (umask 077 && mkdir -p "$builds") || give_up "cannot make $builds; set CASES_BUILD"
    # shellcheck disable=SC3067 # dash and BusyBox have -O
    [ -O "$builds" ] || give_up "$builds belongs to another user; set CASES_BUILD"
    mkdir -p "$build" || give_up "cannot make $build"
}

need_build_folder() {
    [ -d "$build" ] || give_up "run ./setup first"
}

run_pytest() {
    PYTHONDONTWRITEBYTECODE=1 exec pytest-3 -q -p no:cacheprovider "$@"
}

set_up_java() {
    make_build_folder
    exec javac -g -cp "$junit4:$junit5" -d "$build" ./*.java
}

# Each of these three takes the name of a class.
run_java() {
    need_build_folder
    exec java -cp "$build" "$1"
}

run_junit4() {
    need_build_folder
    exec java -cp "$build:$junit4" org.junit.runner.JUnitCore "$1"
}

run_junit5() {
    need_build_folder
    exec java -jar "$junit5" --disable-banner -cp "$build" -c "$1"
}

run_node() {
    exec node --test "$@"
}

run_go() {
    need_build_folder
    export GOCACHE="$builds/go-cache" GOFLAGS=-buildvcs=false GOPROXY=off GOTOOLCHAIN=local
    exec go test -count=1 "$@" .
}

set_up_go() {
    make_build_folder
    run_go -run NONE
}

run_cargo() {
    need_build_folder
    CARGO_TARGET_DIR=$build exec cargo test --frozen --lib "$@"
}

set_up_cargo() {
    make_build_folder
    run_cargo --no-run
}

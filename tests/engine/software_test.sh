#!/bin/bash
# Real software that uses the CPU model's extensions prints what it does natively.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
# shellcheck source=tests/e2e/conda_lib.sh
. "$TOP/tests/e2e/conda_lib.sh"
export PATH=/usr/bin:/bin GOCACHE=$WORK/go

# as_natively COMMAND...
as_natively() {
    seq 30000 >data
    "$@" >native
    has native .
    expect 0 rewind run --epoch "$EPOCH" -- "$@"
    diff native out
    expect 0 rewind replay last --stress 1
}

# uses_extensions COMMAND...: under stress the monitor computes them itself, and so counts them.
uses_extensions() {
    expect 0 rewind run --epoch "$EPOCH" --stress 2 --stats -- "$@"
    has err '^crypto_exits [1-9]'
}

test_openssl() {
    command -v openssl >/dev/null || skip "openssl is not installed"
    openssl genrsa -out key 2048
    # shellcheck disable=SC2016 # the job's shell expands it
    as_natively sh -ec 'hex=000102030405060708090a0b0c0d0e0f
        openssl sha1 data
        openssl sha256 data
        for mode in cbc ctr; do
            openssl enc -aes-128-$mode -K $hex -iv $hex -in data -out sealed
            openssl enc -d -aes-128-$mode -K $hex -iv $hex -in sealed | cmp - data
            md5sum sealed
        done
        openssl mac -cipher AES-128-GCM -macopt hexkey:$hex -macopt hexiv:$hex -in data GMAC
        openssl sha256 -sign key -hex data'
    uses_extensions openssl sha256 data
}

test_go() {
    command -v go >/dev/null || skip "go is not installed"
    go build -o digests "$TOP/tests/engine/programs/digests.go"
    as_natively ./digests
    uses_extensions ./digests
}

test_java() {
    command -v javac >/dev/null || skip "javac is not installed"
    javac -d . "$TOP/tests/engine/programs/Digests.java"
    as_natively java -Xbatch -Xmx128m Digests
    expect 0 rewind run -- java -XX:+PrintFlagsFinal -version
    for flag in UseAES UseCLMUL UseSHA; do has out " $flag += true"; done
}

test_polars() {
    from_conda polars
    { echo number,text && seq 5000 | sed 's/.*/&,"a, ""&"""/'; } >table.csv
    as_natively "$CONDA/bin/python" -W error -c 'import polars
table = polars.read_csv("table.csv")
print(table.shape, table["number"].sum(), table["text"][-1])'
    same "$(cat native)" '(5000, 2) 12502500 a, "5000"'
}

run_tests

#!/bin/bash
# GNU hello, from Debian's source, configured, built and tested by Nix and in the machine.
# shellcheck source=tests/nix/lib.sh
. "$(dirname "$0")/lib.sh"

fetch_hello() {
    local mirror apt
    # shellcheck disable=SC2016 # apt expands the field
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian')
    mkdir -p lists/partial
    echo "deb-src ${mirror%%$'\n'*} bookworm main" >sources.list
    apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o APT::Sandbox::User="$(id -un)")
    "${apt[@]}" update
    "${apt[@]}" source --download-only hello
    cp hello_*.orig.tar.gz "$WORK/nixpkgs/hello.tar.gz"
}

test_hello_has_the_hash_that_nix_gets() {
    needs_stdenv
    fetch_hello
    copy_checkout
    expect 0 rewind nix .#hello --json
    has err 'PASS.*: tests/hello-1'
    holds '.outputs.out.matches_host == null'
    nix build --no-link .#hello
    same "$(jq -r .outputs.out.nar_hash out)" "$(nix-store -q --hash "$(jq -r .outputs.out.path out)")"
}

run_tests

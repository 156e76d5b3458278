#!/bin/bash
# The flake's packages and NixOS module, as far as they can be evaluated without nixpkgs.
# shellcheck source=tests/nix/lib.sh
. "$(dirname "$0")/lib.sh"

# evaluate ATTRIBUTE [OPTION]...
evaluate() { nix-instantiate --read-write-mode --eval --strict --json "$TOP/tests/nix/packaging.nix" -A "$@"; }

test_the_package_has_this_version_and_fetches_the_apps_locked_packages() {
    expect 0 evaluate package
    holds ".name == \"$(rewind --version | tr ' ' -)\""
    holds '.drvPath | endswith(".drv")'
    holds '.source | has("meson.build") and has("packaging") and (has("build") | not)'
    holds ".modules | contains(\"/@xterm/xterm/-/xterm-$(jq -r '.dependencies["@xterm/xterm"]' "$TOP/app/package.json").tgz\")"
    holds '.modules | contains("@esbuild/linux-x64") and (test("darwin|arm64|eslint") | not)'
}

test_the_lock_file_pins_every_input() {
    cp "$TOP"/flake.{nix,lock} .
    expect 0 nix flake metadata --no-update-lock-file --json
    holds '.locks.nodes.nixpkgs.locked | has("rev") and has("narHash")'
    holds "(.locks.nodes.nixpkgs.original | \"\(.type):\(.owner)/\(.repo)/\(.ref)\")
        == $(nix eval --json --file flake.nix inputs.nixpkgs.url)"
}

test_the_module_installs_what_is_enabled() {
    expect 0 evaluate system --arg settings '{ }'
    holds '. == { }'
    expect 0 evaluate system --arg settings '{ enable = true; }'
    holds '.environment | (.systemPackages[0] | test("-rewind-[0-9]")) and .variables == { }'
    expect 0 evaluate system --arg settings '{ enable = true; kernelSymbols = true; }'
    holds '.environment.variables.REWIND_KERNEL_SYMBOLS | endswith("-guest-kernel/kernel.debug")'
}

run_tests

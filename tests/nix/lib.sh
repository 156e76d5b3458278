# shellcheck shell=bash
# Sourced in place of e2e/lib.sh. Gives each test file a real Nix of its own: a chroot store,
# sandboxed builds, no network, and tests/nix/nixpkgs as `nixpkgs`.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../e2e/lib.sh"
trap 'chmod -R u+w "$WORK"; rm -rf "$WORK"' EXIT

STORE=$WORK/store
export NIX_CONF_DIR=$WORK/conf NIX_USER_CONF_FILES='' NIX_PATH=nixpkgs=$WORK/nixpkgs
export XDG_CACHE_HOME=$WORK/cache XDG_CONFIG_HOME=$WORK/config
unset NIX_REMOTE NIX_CONFIG

mkdir "$NIX_CONF_DIR"
cp -r "$TOP/tests/nix/nixpkgs" "$WORK/nixpkgs"
jq --null-input --arg path "$WORK/nixpkgs" \
    '{version: 2, flakes: [{from: {type: "indirect", id: "nixpkgs"}, to: {type: "path", $path}}]}' \
    >"$NIX_CONF_DIR/registry.json"
cat >"$NIX_CONF_DIR/nix.conf" <<END
substituters =
flake-registry = $NIX_CONF_DIR/registry.json
system-features =
build-users-group =
cores = 4
experimental-features = nix-command flakes ca-derivations
store = $STORE
sandbox = true
sandbox-fallback = false
sandbox-paths = /bin/sh=$(command -v busybox)
END

needs_sandbox() {
    unshare --user --map-root-user --mount --pid --fork --mount-proc true 2>/dev/null ||
        skip "this host forbids the namespaces that Nix's sandbox needs"
}

needs_stdenv() {
    needs_sandbox
    [ -e "$WORK/has-tools" ] || "$TOP/tests/nix/make-tools" "$STORE"
    touch "$WORK/has-tools"
}

# The project's flake, as a user's checkout has it, in the current directory, but locked to our nixpkgs.
copy_checkout() {
    mkdir checkout
    cp -r "$TOP"/{flake.nix,flake.lock,nix,examples} checkout
    cd checkout || return
    nix flake lock --override-input nixpkgs "path:$WORK/nixpkgs"
}

build() { rewind nix --epoch "$EPOCH" --memory 256M "$@"; }

# shellcheck shell=bash disable=SC2154,SC2086,SC2317 # Nix sets the variables, as lists of words
# The phases of nixpkgs' stdenv, announced and noted as it does.
export PATH=$tools/bin CC=gcc SHELL=$tools/bin/bash CONFIG_SHELL=$tools/bin/bash
export SOURCE_DATE_EPOCH=315532800

runHook() { eval "${!1-}"; }

unpackPhase() {
    [ -n "${src-}" ] || return 0
    if [ -d "$src" ]; then cp -r "$src" source; else tar -xzf "$src"; fi
    chmod -R u+w .
    cd ./*/ || exit
}

patchPhase() {
    for file in ${patches-}; do patch ${patchFlags--p1} <"$file"; done
}

configurePhase() {
    [ ! -x configure ] || ./configure --prefix="$out" --disable-dependency-tracking
}

buildPhase() { [ -n "${dontBuild-}" ] || make ${makeFlags-}; }
checkPhase() { make ${makeFlags-} check; }
installPhase() { make ${makeFlags-} install; }

for phase in unpackPhase patchPhase configurePhase buildPhase ${doCheck:+checkPhase} installPhase; do
    echo "@nix { \"action\": \"setPhase\", \"phase\": \"$phase\" }" >&"$NIX_LOG_FD"
    echo "Running phase: $phase"
    export >"$NIX_BUILD_TOP/env-vars"
    eval "${!phase:-$phase}"
done

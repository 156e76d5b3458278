#!/bin/bash
# Derivations in the machine, held against what real Nix makes of them.
# shellcheck disable=SC2016 # the guest's shell expands the scripts
# shellcheck source=tests/nix/lib.sh
. "$(dirname "$0")/lib.sh"

CASES=$TOP/tests/nix/cases.nix

check_case() { rewind check --epoch "$EPOCH" --memory 256M -f "$CASES" "$@"; }

# matches_nix NAME: every output has the hash that Nix gets afterwards.
matches_nix() {
    needs_sandbox
    expect 0 build -f "$CASES" "$1" --json
    holds '.outputs | length > 0'
    nix-build --no-out-link "$CASES" -A "$1" >/dev/null
    jq -r '.outputs[] | "\(.path) \(.nar_hash)"' out | while read -r path hash; do
        same "$hash" "$(nix-store -q --hash "$path")"
    done
    expect 0 build -f "$CASES" "$1" --json --must-match
    holds '.outputs | all(.matches_host == true)'
}

test_the_sandbox() { matches_nix sandbox; }
test_several_outputs() { matches_nix outputs; }
test_pass_as_file() { matches_nix passAsFile; }
test_placeholders() { matches_nix placeholders; }
test_structured_attributes() { matches_nix structured; }
test_a_graph_of_references() { matches_nix graph; }

test_extended_attributes() {
    needs_stdenv
    matches_nix xattrs
}

# as_release VERSION_LINE WORDS: under a Nix that says so of itself, a builder notices just that.
as_release() {
    mkdir -p bin
    printf '#!/bin/sh\n[ "$1" != --version ] || exec echo "%s"\nexec %s "$@"\n' \
        "nix-store $1" "$(command -v nix-store)" >bin/nix-store
    chmod +x bin/nix-store
    PATH=$PWD/bin:$PATH expect 0 build -f "$CASES" release --json
    same "$(sed -nE 's/^"?(valid|[lf]?(get|list)xattr).*/\1/p' err | xargs)" "$2"
}

test_each_release_of_nix() {
    needs_stdenv
    local get='getxattr lgetxattr fgetxattr' list='listxattr llistxattr flistxattr'
    as_release '(Nix) 2.14.1' ''
    as_release '(Nix) 2.15.0' valid
    as_release '(Nix) 2.23.4' valid
    as_release '(Nix) 2.24.0pre20240801_abcdef' "valid $get"
    as_release '(Determinate Nix 3.0.0) 2.26.3' "valid $get"
    as_release '(Nix) 2.35.2' "valid $get $list"
    as_release '(Lix, like Nix) 2.93.3' valid
}

test_the_shell_that_is_inside_a_static_nix() {
    NIX_CONFIG='sandbox-paths = /bin/sh=__embedded_sandbox_shell__' expect 0 build -f "$CASES" library --json
    holds '.outputs | keys == ["dev", "doc", "out"]'
}

test_phases() {
    needs_sandbox
    expect 0 build -f "$CASES" phases --json
    has err '@nixie stays'
    lacks err setPhase
    expect 0 rewind events last --kind phase --json
    holds 'map(.name) == ["buildPhase", "checkPhase"]'
    expect 0 rewind shell last checkPhase -- sh -c 'cat /build/made; echo "$own"'
    same "$(cat out)" $'made\nvalue'
    expect 0 rewind replay last
}

test_another_hash_on_the_host_names_the_file() {
    needs_sandbox
    nix-build --no-out-link "$CASES" -A phases >/dev/null
    expect 1 build -f "$CASES" phases --must-match --json
    holds '.outputs.out | .matches_host == false and (.differences | map(.path | sub(".*/"; "")) == ["random"])'
}

test_binary_caches() {
    needs_sandbox
    local path
    path=$(nix-build --no-out-link "$CASES" -A middle)
    nix copy --to "file://$PWD/cache" "$path"
    mkdir empty
    expect 0 build -f "$CASES" middle --cache "file://$PWD/cache" --cache "file://$PWD/empty" --json
    holds '.outputs.out.caches | map(.matches) == [true, null]'
    sed -i "s/^NarHash: .*/NarHash: sha256:$(printf '0%.0s' {1..52})/" cache/*.narinfo
    expect 1 build -f "$CASES" middle --cache "file://$PWD/cache" --must-match
    has out 'DIFFERS from file:'
}

test_check_names_the_files_that_differ() {
    needs_sandbox
    expect 0 check_case racy --vary schedule --schedules 8
    has out 'varied only from checkPhase'
    expect 1 check_case racy --vary schedule --from-phase buildPhase --json
    holds '.found and (.differences | map(.path | sub(".*/"; "")) == ["order"])'
    expect 1 check_case phases --vary seed
    has out '/random$'
    refused 'installPhase' check_case racy --from-phase installPhase
    refused 'has no phases' rewind check --from-phase buildPhase -- true
}

test_suite_searches_the_tests_of_a_build() {
    cp "$BUILD/tests/e2e/fake_runner" .
    echo 'derivation { name = "tested"; system = "x86_64-linux"; builder = "/bin/sh";
        args = [ "-ec" "${./fake_runner} exact group victim polluter; echo >$out" ]; }' >tested.nix
    expect 1 rewind suite --epoch "$EPOCH" --memory 256M --vary order --json -f tested.nix
    holds '.tests[0] | .name == "victim" and .polluters == ["polluter"]'
    rewind replay last
}

test_check_finds_mylibs_race_and_builds_once() {
    needs_stdenv
    copy_checkout
    expect 1 rewind check --epoch "$EPOCH" .#mylib --json
    holds '.found and (.decisions | any(.file | endswith("pool.c")))'
    local began
    began=$(steps_of '.kind == "phase" and .name == "checkPhase"')
    expect 0 rewind ls --json
    holds "map(select(.fork == null)) | length == 1"
    holds "map(.fork.step | values) | length > 0 and all(. >= $began)"
    expect 0 rewind where last failure --json
    holds '.frames[0].source.lines | any(test("p->queue"))'
    expect 0 rewind check --epoch "$EPOCH" .#mylib-fixed --vary schedule --schedules 32
}

test_a_shell_with_a_package() {
    needs_stdenv
    expect 0 run -- true
    expect 0 rewind shell last end --with greeter -- greet
    has out '^greetings'
    local image
    image=$(grep -lF greetings "$REWIND_HOME"/images/*.erofs)
    rot_byte "$image" "$(grep -abo greetings "$image" | sed -n '1s/:.*//p')"
    expect 0 rewind shell last end --with greeter -- greet
    has out '^greetings'
    has err 'is being made again'
    refused 'with absent' rewind shell last end --with absent -- true
}

test_nix_itself_builds_in_the_machine() {
    needs_sandbox
    "$TOP/scripts/bundle" bundle "$BUILD"
    in_rewind() {
        nix-build --no-out-link "${@:3}" -E "(import $TOP/nix { rewind = ./bundle; }).inRewind { $1 } (import $CASES).$2"
    }
    local first second
    first=$(in_rewind 'seed = 1;' phases)
    same "$(cat "$STORE$first/same")" same
    in_rewind 'seed = 1;' phases --check
    second=$(in_rewind 'seed = 2; schedule = 3;' phases)
    ! cmp -s "$STORE$first/random" "$STORE$second/random" || fail "the seed changed nothing"
    first=$(in_rewind '' outputs)
    has "$STORE$first/bin/tool" "echo $first "
    needs_stdenv
    first=$(in_rewind '' xattrs)
    second=$(nix-build --no-out-link "$CASES" -A xattrs)
    diff "$STORE$first" "$STORE$second"
    expect 100 in_rewind '' failing
    has err cannot
}

test_failing_builders() {
    needs_sandbox
    expect 3 build -f "$CASES" failing
    has err cannot
    expect 1 build -f "$CASES" lazy
    has err 'output'
    expect 1 build -f "$CASES" fifo
    refused 'could not build its inputs' build -f "$CASES" badInput
}

test_refusals() {
    refused aarch64-linux build -f "$CASES" foreign
    refused builtin build -f "$CASES" builtin
    refused kvm build -f "$CASES" kvm
    refused 'fixed' build -f "$CASES" fixed
    refused 'content-addressed' build -f "$CASES" floating
    refused 'cannot find the derivation' build -f "$CASES" absent
    refused 'does not go with a derivation' build -f "$CASES" middle --cwd /
    refused '[Nn]ix' env PATH=/nowhere "$REWIND" nix -f "$CASES" middle
}

run_tests

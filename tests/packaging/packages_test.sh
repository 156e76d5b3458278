#!/bin/bash
# The packages of `make packages`, each used by an ordinary user in a bare Debian root that cannot
# see the checkout or any network, and the tarball as a Nix package.
# shellcheck disable=SC2016 # the shell in that root expands them
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}
# shellcheck source=tests/nix/lib.sh
. "$(dirname "$0")/../nix/lib.sh"

RELEASE=$WORK/release
"$TOP/packaging/release" "$RELEASE" "$BUILD" >/dev/null || exit

# make_system [PACKAGE]...: in ./system, with the release in /release and mylib's test in /opt.
make_system() {
    needs_sandbox
    cp -a "$(XDG_CACHE_HOME=$CACHE "$TOP/scripts/debian-root" --bare "$@")" system
    chmod 755 system
    cp "$ROOT/bin/pool_test" system/opt
    mkdir -m 777 system/home/user
    echo user:x:1000:1000::/home/user:/bin/bash >>system/etc/passwd
}

# enter OPTION_OF_BWRAP... COMMAND...
enter() {
    timeout 300 bwrap --bind system / --dev /dev --proc /proc --perms 1777 --tmpfs /tmp \
        --ro-bind "$RELEASE" /release --unshare-net --unshare-pid --die-with-parent --clearenv \
        --setenv PATH /usr/bin:/usr/sbin "$@"
}

as_root() {
    local become=(--unshare-user --uid 0 --gid 0)
    [ "$(id -u)" != 0 ] || become=()
    enter "${become[@]}" --cap-add ALL bash -ec "$1"
}

# Where the tests are not root's, the user is the tester under another number.
as_user() {
    local become=(--unshare-user --uid 1000 --gid 1000)
    [ "$(id -u)" != 0 ] || become=(--cap-add ALL setpriv --reuid 1000 --regid 1000 --clear-groups)
    enter --setenv HOME /home/user --chdir /home/user "${become[@]}" \
        bash -o pipefail -ec "PATH=\$HOME/.local/bin:\$PATH; $1"
}

finds_the_race_and_serves_the_app() {
    expect 0 as_user 'id -u; rewind doctor'
    has out '^1000$'
    expect 1 as_user 'rewind check -- /opt/pool_test'
    has out 'in take_job at .*pool.c:34'
    expect 0 as_user 'rewind replay last && rewind shell last failure -- ls /opt'
    has out '^pool_test$'
    expect 125 as_user 'rewind where last failure --kernel'
    has err 'install the package rewind-kernel-symbols'
    cp "$TOP/tests/packaging/ask_app.sh" system/opt
    expect 0 as_user '/opt/ask_app.sh where last failure'
    has out '<title>Rewind'
    has out 'take_job'
}

has_the_kernels_symbols() {
    expect 0 as_user 'rewind run -- sh -c "mkfifo pipe; cat pipe" || rewind where last end --kernel'
    has out 'fs/pipe.c'
}

test_the_deb() {
    local needs
    read -ra needs < <(dpkg-deb --field "$RELEASE"/rewind_*.deb Depends | sed 's/([^)]*)//g; s/,//g')
    make_system "${needs[@]}"
    expect 0 as_root 'dpkg --install /release/rewind_*.deb'
    same "$(cat err)" ""
    finds_the_race_and_serves_the_app
    expect 0 as_root 'dpkg --install /release/rewind-kernel-symbols_*.deb'
    expect 0 as_root 'dpkg --verify rewind rewind-kernel-symbols'
    same "$(cat out)" ""
    has_the_kernels_symbols
    ls system/usr/{include/rewind.h,lib/rewind/sdk/python/rewind.py} \
        system/usr/share/{man/man1/rewind-check.1.gz,zsh/vendor-completions/_rewind} \
        system/usr/share/{applications/rewind.desktop,mime/packages/rewind.xml}
    has system/usr/share/doc/rewind/copyright "^==== Debian's busybox "

    expect 0 as_root 'dpkg --purge rewind rewind-kernel-symbols'
    same "$(find system/usr -name '*rewind*')" ""
}

test_the_tarball_in_a_root_without_its_libraries() {
    make_system
    [ ! -e system/usr/lib/x86_64-linux-gnu/libarchive.so.13 ] || fail "this root is not bare"
    expect 0 as_user 'tar -xf /release/*linux.tar.gz; mv rewind-* "moved: here"
        mkdir -p .local/bin; ln -s "$PWD/moved: here/bin/rewind" .local/bin'
    finds_the_race_and_serves_the_app
    # Nothing listens there, which only a libcurl that has loaded can find out.
    expect 125 as_user 'rewind import http://127.0.0.1:9/run.rwd'
    has err 'connect'

    if [ "$(id -u)" = 0 ]; then
        expect 1 as_user '"moved: here/install.sh" --prefix /usr/local'
        has err 'cannot write to /usr/local/bin'
    fi
    expect 0 as_user 'rm -r moved* .local/bin/rewind; sh /release/install.sh --symbols'
    expect 0 as_user 'rewind replay last'
    has_the_kernels_symbols
}

test_the_tarball_needs_no_c_library_of_the_hosts() {
    needs_sandbox
    "$TOP/scripts/small-root" system
    tar -xf "$RELEASE"/*linux.tar.gz -C system/usr --strip-components 1 --keep-directory-symlink
    ln -sf /usr/lib/rewind/start system/bin/rewind
    expect 0 enter rewind --version
    expect 0 enter --setenv HOME /root rewind run -- echo hello
    same "$(cat out)" hello
}

test_the_script_installs_from_a_url() {
    python3 -u -m http.server --bind 127.0.0.1 --directory "$RELEASE" 0 >server.log 2>&1 &
    # shellcheck disable=SC2064 # the id is wanted as it is now
    trap "kill $!" EXIT
    wait_for server.log 'port [0-9]+'
    local url
    url=$(grep -oE 'http://127.0.0.1:[0-9]+' server.log)
    export no_proxy=127.0.0.1
    curl -fsS "$url/install.sh" | sh -s -- --prefix "$PWD/prefix" "$url"
    REWIND=prefix/bin/rewind expect 0 run -- echo hello
    same "$(cat out)" hello
    expect 1 sh "$RELEASE/install.sh" --prefix other "$url/absent"
    has err 'has no SHA256SUMS'
}

test_nix_makes_a_package_of_the_tarballs_and_builds_with_it() {
    needs_stdenv
    copy_checkout
    cat >use.nix <<END
let flake = builtins.getFlake "path:$PWD";
in rec {
  rewind = flake.lib.fromRelease {
    tarball = $(echo "$RELEASE"/*linux.tar.gz);
    symbols = $(echo "$RELEASE"/*symbols.tar.gz);
  };
  built = (flake.lib.withRewind "\${rewind}/lib/rewind").inRewind { } (import $TOP/tests/nix/cases.nix).phases;
}
END
    REWIND=$STORE$(nix-build --no-out-link use.nix -A rewind)/bin/rewind
    REWIND_KERNEL_SYMBOLS=$STORE$(nix-build --no-out-link use.nix -A rewind.kernelSymbols)/kernel.debug
    export REWIND_KERNEL_SYMBOLS
    expect 124 run -- sh -c 'mkfifo /tmp/pipe; cat /tmp/pipe'
    expect 0 rewind where last end --kernel
    has out 'fs/pipe.c'
    same "$(cat "$STORE$(nix-build --no-out-link use.nix -A built)/same")" same
}

run_tests

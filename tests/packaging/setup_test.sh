#!/bin/bash
# Which Debian packages `make` asks for, and whether they are enough.
# shellcheck disable=SC2016 # the stand-in programs expand their own text
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"
unset MAKEFLAGS MAKELEVEL

needs_debian() { command -v apt-get >/dev/null || skip "this is not Debian"; }

# script FILE: with the text on standard input.
script() { { echo '#!/bin/bash' && cat; } | install /dev/stdin "$1"; }

# installed NAME [FIELD]...: a record for dpkg's database. The first of two like fields counts.
installed() {
    printf '%s\n' "Package: $1" "${@:2}" 'Status: install ok installed' 'Architecture: amd64' \
        'Version: 1' 'Maintainer: nobody' 'Description: none' | awk -F: '!seen[$1]++'
    echo
}

# missing LINE...: what setup would install of such a list, given the database in ./status.
missing() {
    cp "$TOP/scripts/setup" .
    printf '%s\n' "$@" >packages
    DPKG_ADMINDIR=$PWD REWIND_NO_INSTALL=1 expect 0 ./setup build
    sed -n 's/.*--no-install-recommends //p' err >out
}

test_a_renamed_package_counts_as_installed() {
    needs_debian
    {
        installed libcurl4t64 'Provides: libcurl3, libcurl4 (= 8.14.1-2)'
        installed pkgconf 'Provides: pkg-config'
        installed second
    } >status
    missing 'build libcurl4 pkg-config first|second'
    same "$(cat err)" ""
    missing 'build libcurl libcurl4 first|third'
    same "$(cat out)" 'first libcurl'
}

test_a_removed_or_foreign_package_does_not() {
    needs_debian
    {
        installed libdw1t64 'Provides: libdw1' 'Status: deinstall ok config-files'
        installed libssl-dev 'Architecture: i386' 'Multi-Arch: same'
        installed meson 'Architecture: all'
    } >status
    missing 'build libdw1 libssl-dev meson'
    same "$(cat out)" 'libdw1 libssl-dev'
}

test_another_kernel_source_needs_no_package() {
    needs_debian
    : >status
    REWIND_KERNEL_SOURCE='' missing "$(cat "$TOP/scripts/packages")"
    has out linux-source
    REWIND_KERNEL_SOURCE=/linux.tar.xz missing "$(cat "$TOP/scripts/packages")"
    has out ' flex '
    lacks out linux-source
}

# A copy of the source, whose setup gives ./bin the programs of the packages that it is asked for.
# Its compiler takes what this build has compiled already, and its kernel comes from the cache.
make_bare_machine() {
    mkdir bin source
    tar -c -C "$TOP" --exclude={'./build*',./.git,node_modules} . | tar -x -C source
    ln -s "$TOP/app/node_modules" source/app
    script source/scripts/setup <<<"PATH=${PATH@Q} ${TOP@Q}/tests/packaging/link-programs ${PWD@Q}/bin \"\$@\""
    script compiler <<'END'
words=("$@")
while [[ $# -gt 0 && $1 != -o ]]; do shift; done
[ -f "$BUILD/${2-}" ] || exec cc "${words[@]}"
exec cp "$BUILD/$2" "$2"
END
    ln -s "$(command -v make)" bin
}

bare_make() { PATH=$PWD/bin CC=$PWD/compiler BUILD=$BUILD make -C source "$@"; }

test_make_and_the_demo_use_only_programs_that_they_install() {
    needs_debian
    make_bare_machine
    expect 0 bare_make
    expect 0 bare_make install PREFIX="$PWD/prefix"
    expect 0 bare_make demo
    has out 'in take_job at .*pool.c:34'

    # A program of the tests' packages is indeed out of reach.
    expect 2 bare_make NINJAFLAGS=tests/guest/bare.erofs
    has out 'mkfs.erofs: command not found'
}

run_tests

#!/bin/bash
# What `make install` and install.sh put under a prefix, and what they refuse.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"

TREE=$WORK/rewind-1.0
"$TOP/packaging/stage" "$TREE" "$BUILD" || exit

put() { "$TOP/packaging/install.sh" "$@"; }
files_in() { (cd "$1" && find . ! -type d | sort); }

# A release in ./release whose tarballs are small, since only their handling is in question.
make_release() {
    mkdir -p release rewind-1.0/lib/rewind/guest
    tar -c -C "$WORK" --exclude={guest,docs,examples} rewind-1.0 | gzip -1 >release/rewind-1.0-x86_64-linux.tar.gz
    echo symbols >rewind-1.0/lib/rewind/guest/kernel.debug
    tar -czf release/rewind-1.0-kernel-symbols.tar.gz rewind-1.0
    (cd release && sha256sum rewind-* >SHA256SUMS)
}

test_it_runs_from_a_prefix_that_also_holds_the_home_and_leaves_only_that() {
    unset REWIND_HOME XDG_DATA_HOME
    export HOME="$PWD/a user"
    # shellcheck disable=SC2088 # as zsh and fish pass it on
    expect 0 "$TOP/packaging/install-build" "$BUILD" --prefix '~/.local/'
    has out "export PATH=\"$HOME/.local/bin:"
    REWIND=$HOME/.local/bin/rewind
    expect 0 run -- echo hello
    same "$(cat out)" hello

    desktop-file-validate "$HOME/.local/share/applications/rewind.desktop"
    has "$HOME/.local/share/applications/rewind.desktop" "^Exec=\"$REWIND\" open"
    has "$HOME/.local/share/applications/mimeinfo.cache" '^application/x-rewind-run=rewind.desktop'
    echo 'int main(void) { REWIND_ALWAYS(1, "so"); }' |
        gcc -I "$HOME/.local/include" -include rewind.h -fsyntax-only -xc -

    expect 0 "$HOME/.local/lib/rewind/uninstall"
    same "$(find "$HOME" -name '*rewind*')" "$HOME/.local/share/rewind"
    REWIND=$BUILD/rewind
    expect 0 rewind show last
}

test_destdir_gets_everything_and_is_named_in_nothing() {
    expect 0 put --prefix /opt/absent --destdir "$PWD/staged" "$TREE"
    diff <(files_in "$TREE") <(files_in staged/opt/absent | grep -v /installed)
    expect 1 grep -r "$PWD" staged
    has staged/opt/absent/share/applications/rewind.desktop '^Exec="/opt/absent/bin/rewind"'
    same "$(find staged ! -type l \( ! -perm -o=r -o -perm /go=w \))" ""
    expect 0 make -s -C "$TOP" uninstall PREFIX=/opt/absent DESTDIR="$PWD/staged"
    same "$(files_in staged)" ""
    expect 2 make -s -C "$TOP" uninstall PREFIX=/opt/absent DESTDIR="$PWD/staged"
    has err 'has put Rewind in'
}

test_every_command_has_a_sound_man_page_with_all_its_options() {
    local command pages=$TREE/share/man/man1
    expect 0 mandoc -T ascii "$pages/rewind.1"
    sed 's/.\x08//g' out >overview
    for command in $(rewind --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p'); do
        has overview "rewind-$command\\(1\\)"
        mandoc -T utf8 -O width=500 "$pages/rewind-$command.1" | sed 's/.\x08//g' >page
        # Options and examples must survive as they are typed.
        rewind "$command" --help | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p; /^Examples:/,$s/^  //p' |
            while IFS= read -r text; do
                grep -qF -- "$text" page || fail "rewind-$command(1) lacks: $text"
            done
    done
    has page "^EXAMPLES"
    mandoc -T lint -W warning "$pages"/* >out || true
    same "$(sed '/missing date/d' out)" ""
    refused "no command 'nonsense'" rewind --man nonsense
}

test_the_kernels_symbols_are_asked_for_and_then_found() {
    expect 0 put --prefix prefix "$TREE"
    REWIND=$PWD/prefix/bin/rewind
    expect 124 run -- sh -c 'mkfifo /tmp/pipe; cat /tmp/pipe'
    refused 'not installed' rewind where last end --kernel
    has err 'rewind-kernel-symbols .*make install-symbols'
    expect 0 rewind gdb last 0 -- -batch
    has err 'rewind-kernel-symbols'
    REWIND_KERNEL_SYMBOLS=$BUILD/rewind refused 'does not have the symbols' rewind where last end --kernel
    REWIND_KERNEL_SYMBOLS=$BUILD/guest/kernel.debug expect 0 rewind where last end --kernel
    has out 'fs/pipe.c'

    echo >>prefix/lib/rewind/guest/kernel
    refused "another release's" rewind where last end --kernel

    expect 0 "$TOP/packaging/install-build" "$BUILD" --prefix prefix --symbols
    expect 0 rewind gdb last 0 -- -batch -ex 'info line do_exit'
    has out '^Line .*<do_exit>'
}

test_a_release_is_checked_and_replaces_the_one_before() {
    make_release
    expect 0 put --prefix prefix --symbols release
    same "$(cat prefix/lib/rewind/guest/kernel.debug)" symbols
    expect 0 put --prefix prefix release
    [ ! -e prefix/lib/rewind/guest/kernel.debug ] || fail "the old release's symbols stayed"

    flip_byte release/*linux.tar.gz 1000
    expect 1 put --prefix prefix release
    has err 'does not match SHA256SUMS'
    rm release/*linux.tar.gz
    expect 1 put --prefix prefix release
    has err 'cannot get rewind-1.0-x86_64-linux.tar.gz'
    expect 0 prefix/bin/rewind --version
}

test_a_tree_unpacked_in_private_is_installed_for_everyone() {
    cp -a "$TREE" private
    chmod -R go= private
    expect 0 put --prefix prefix private
    same "$(find prefix ! -type l ! -perm -444)" ""
    same "$(find prefix ! -type l -perm -100 ! -perm -111)" ""
}

test_refusals_change_nothing() {
    mkdir -p taken/bin taken/share/applications empty
    touch taken/share/applications/rewind.desktop
    echo theirs >taken/bin/rewind
    expect 1 put --prefix taken "$TREE"
    has err 'taken/bin/rewind is there already'
    has err 'rewind.desktop is there already'
    rm taken/share/applications/rewind.desktop
    same "$(files_in taken) $(cat taken/bin/rewind)" "./bin/rewind theirs"
    expect 1 put --prefix taken/bin/rewind/below "$TREE"
    has err 'is not a directory'
    expect 1 put --prefix "$TREE" "$TREE"
    has err 'would be copied from'
    expect 1 put --prefix new empty
    has err 'has no SHA256SUMS'
    expect 1 put --prefix new --symbols "$TREE"
    has err 'has no symbols'
    expect 1 put --prefix
    has err 'needs a directory'
    expect 1 put --nonsense
    has err 'no option --nonsense'
    [ ! -e new ] || fail "a refusal made the prefix"
}

run_tests

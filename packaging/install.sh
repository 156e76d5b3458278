#!/bin/sh
# Puts Rewind under a prefix, in place of any release that this script put there before.
set -eu
umask 022

usage() {
    cat <<'END'
Usage: install.sh [OPTION...] [SOURCE]

Installs Rewind. SOURCE is an unpacked tarball, or the folder or URL of a release: that is, of its
tarballs and SHA256SUMS. By default it is the folder of this script.

  --prefix DIR    Where to. Default: ~/.local, or /usr/local for root.
  --symbols       Also the debug symbols of the guest's kernel.
  --destdir DIR   Write under DIR, for a package that will be unpacked at /.

PREFIX/lib/rewind/uninstall removes it again.
END
}

fail() {
    printf 'install.sh: %s\n' "$*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

read_options() {
    prefix='' destdir='' symbols=false source=''
    while [ $# -gt 0 ]; do
        case $1 in
        --prefix | --destdir)
            [ -n "${2-}" ] || fail "$1 needs a directory"
            if [ "$1" = --prefix ]; then prefix=$2; else destdir=$2; fi
            shift
            ;;
        --prefix=?*) prefix=${1#*=} ;;
        --destdir=*) destdir=${1#*=} ;;
        --symbols) symbols=true ;;
        -h | --help) usage && exit ;;
        -*) fail "there is no option $1; see --help" ;;
        *)
            [ -z "$source" ] || fail "did not expect '$1' after '$source'; see --help"
            source=$1
            ;;
        esac
        shift
    done
    source=${source:-$(dirname "$0")}
    if [ -z "$prefix" ]; then
        if [ "$(id -u)" = 0 ]; then prefix=/usr/local; else prefix=$HOME/.local; fi
    fi
    # Only some shells expand the ~ in PREFIX=~/.local, and none that in --prefix=~/.local.
    case $prefix in
    /*) ;;
    \~ | \~/*) prefix=$HOME${prefix#?} ;;
    *) prefix=$PWD/$prefix ;;
    esac
    prefix=${prefix%/}
    target=$destdir$prefix
}

# fetch NAME: from the release to $work.
fetch() {
    case $source in
    http://* | https://*)
        if has curl; then
            curl --fail --silent --show-error --location --output "$work/$1" "${source%/}/$1"
        elif has wget; then
            wget -q -O "$work/$1" "${source%/}/$1"
        else
            fail "downloading needs curl or wget"
        fi
        ;;
    *) [ -f "$source/$1" ] && cp -- "$source/$1" "$work/$1" ;;
    esac
}

# unpack SUFFIX: the release's tarball whose name ends so.
unpack() {
    line=$(grep -E "^[0-9a-f]{64}  rewind-[0-9][0-9A-Za-z.~+]*-$1\$" "$work/SHA256SUMS" | tail -n 1)
    [ -n "$line" ] || fail "SHA256SUMS at $source lists no rewind-VERSION-$1"
    name=${line#*  }
    fetch "$name" || fail "cannot get $name from $source"
    [ "$(cd "$work" && sha256sum "$name")" = "$line" ] ||
        fail "$name does not match SHA256SUMS: it is damaged, or of another release"
    tar -xzf "$work/$name" -C "$tree" --strip-components 1
}

find_tree() {
    tree=$source
    if [ ! -d "$tree/lib/rewind" ]; then
        tree=$work/tree
        mkdir "$tree"
        fetch SHA256SUMS ||
            fail "$source is no unpacked tarball, and has no SHA256SUMS of a release; see --help"
        unpack x86_64-linux.tar.gz
        ! $symbols || unpack kernel-symbols.tar.gz
    fi
    ! $symbols || [ -f "$tree/lib/rewind/guest/kernel.debug" ] ||
        fail "$source has no symbols: unpack rewind-VERSION-kernel-symbols.tar.gz beside it first"
    (cd "$tree" && find bin include lib share ! -type d) >"$work/files"
}

# Nothing is changed until it is known that all of it can be.
check_target() {
    [ "$(readlink -f "$tree")" != "$(readlink -f "$target/")" ] ||
        fail "$target is the folder that Rewind would be copied from"
    taken=false
    while IFS= read -r file; do
        if { [ -e "$target/$file" ] || [ -L "$target/$file" ]; } &&
            ! grep -qsxF "$file" "$target/lib/rewind/installed"; then
            echo "$target/$file is there already" >&2
            taken=true
        fi
        folder=$target/${file%/*}
        while [ ! -e "$folder/" ] && [ ! -e "$folder" ]; do folder=$(dirname "$folder"); done
        [ -d "$folder" ] || fail "$folder is not a directory"
        [ -w "$folder" ] || fail "cannot write to $folder: use sudo, or another prefix such as ~/.local"
    done <"$work/files"
    ! $taken || fail "this script did not install the above: remove them, or choose another prefix"
}

# The list and the means to remove it come first, so that a copy that fails can be undone.
copy_files() {
    [ ! -f "$target/lib/rewind/installed" ] || sh "$tree/lib/rewind/uninstall" --quiet "$target"
    mkdir -p "$target/lib/rewind"
    cp "$work/files" "$target/lib/rewind/installed"
    cp "$tree/lib/rewind/uninstall" "$target/lib/rewind"
    while IFS= read -r file; do
        [ -d "$target/${file%/*}" ] || mkdir -p "$target/${file%/*}"
        cp -P "$tree/$file" "$target/$file"
        # Whoever unpacked the tree may have had a stricter umask.
        [ -L "$target/$file" ] || chmod go+rX "$target/$file"
    done <"$work/files"
}

# A desktop's PATH often lacks the prefix, so the entry names the program in full if it can.
tell_desktop() {
    entry=share/applications/rewind.desktop
    case $prefix in
    *[\"\`\$\\%\&\|]*) ;;
    *) sed "s|^Exec=rewind|Exec=\"$prefix/bin/rewind\"|" "$tree/$entry" >"$target/$entry" ;;
    esac
    [ -z "$destdir" ] || return 0
    ! has update-mime-database || update-mime-database "$target/share/mime" >/dev/null 2>&1 || :
    ! has update-desktop-database || update-desktop-database -q "$target/share/applications" || :
}

report() {
    if [ -n "$destdir" ]; then
        echo "Installed Rewind in $target."
        return
    fi
    version=$("$prefix/bin/rewind" --version) || fail "$prefix/bin/rewind does not run here"
    echo "Installed $version as $prefix/bin/rewind."
    [ "$(readlink -f "$(command -v rewind)")" = "$(readlink -f "$prefix/bin/rewind")" ] ||
        echo "To have it as \`rewind\`:  export PATH=\"$prefix/bin:\$PATH\""
}

read_options "$@"
[ "$(uname -sm)" = "Linux x86_64" ] || fail "Rewind needs Linux on x86-64, and this is $(uname -sm)"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' HUP INT TERM
find_tree
check_target
copy_files
tell_desktop
report

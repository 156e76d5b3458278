#!/bin/bash
# The guest's own kernel must see in an image exactly what the host sees in its source.
#
# Usage: guest_test.sh REWIND
set -euo pipefail
rewind=$(realpath "$1")
scripts=$(realpath "$(dirname "$0")/../../scripts")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export REWIND_HOME=$scratch/home LC_ALL=C PATH=$PATH:/usr/sbin

"$scripts/small-root" root find stat getfattr
cat >root/describe <<'END'
cd "$1"
# By their paths, since BusyBox's shell prefers its own find and getfattr.
/bin/find . ! -type d -printf '%p %M %U:%G %n %T@ %s %l\n' -o -printf '%p %M %U:%G %T@\n' | sort
find . -type f -size +0 | sort | xargs md5sum
/bin/getfattr --dump --match='^(user|system)\.' --encoding=hex numbers many
END

mkdir -p root/files/many
(
    cd root/files
    seq -f 'many/-%g' 3000 | xargs touch
    seq 100000 >numbers
    ln numbers same
    truncate -s 3M sparse
    echo middle >>sparse
    truncate -s 5M sparse
    ln -s "$(printf %04095d 0)" link-in-a-block
    ln -s "$(printf %04000d 0)" link-beside-its-inode
    mkfifo pipe
    touch -d @-1.25 old
    touch $'caf\xe9' $'cafe\xcc\x81'
    chmod 4751 old
    # Where the host's file system lacks these, the comparison covers the rest.
    if setfattr -n user.long -v "$(printf %03000d 1)" numbers; then
        setfacl -m u:70001:rw numbers
        setfacl -dm g:70002:rx many
    fi
)
sh root/describe root/files >expected
tar -C root --format=pax --xattrs --sparse --zstd -cf root.tar.zst .
tar -C root --owner=70003 --group=70004 -cf devices.tar . -C /dev null

count=0
# Usage: check NAME EXPECTED_FILE ROOT COMMAND...
check() {
    count=$((count + 1))
    if "$rewind" run --root "$3" -- "${@:4}" >actual && diff "$2" actual >&2; then
        echo "ok $count - $1"
    else
        echo "not ok $count - $1"
    fi
}

check "a directory" expected root sh /describe /files
check "a tar" expected root.tar.zst sh /describe /files

echo "70003:70004 character special file 1,3" >device
check "owners and devices" device devices.tar stat -c '%u:%g %F %t,%T' /null

mkfs.erofs --quiet -zlz4hc root.erofs root
md5sum <root/files/numbers >sum
check "a compressed image" sum root.erofs sh -c 'md5sum </files/numbers'

mkdir -p marked/opaque
touch marked/opaque/file
tar -C root --format=pax -cf marked.tar .
tar -C marked --format=pax --pax-option=SCHILY.xattr.trusted.overlay.opaque:=y -rf marked.tar opaque
printf y >mark
check "an overlay's attribute is shown, not obeyed" mark marked.tar \
    getfattr --only-values --absolute-names -n trusted.overlay.opaque /opaque

echo "1..$count"

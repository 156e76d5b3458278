#!/bin/bash
# Images that buildah builds, in every form that skopeo writes, against `podman export`.
# shellcheck disable=SC2016 # the guest's shell expands them
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

stored() { "$1" --root "$PWD/storage" --runroot "$PWD/state" --storage-driver vfs "${@:2}"; }
pod() { stored podman --cgroup-manager cgroupfs --events-backend none --tmpdir "$PWD/tmp" "$@"; }

build_image() {
    if [ "$(id -u)" != 0 ]; then
        grep -qE "^($(id -un)|$(id -u)):" /etc/subuid || skip "buildah needs a range in /etc/subuid"
    fi
    unshare --user true || skip "buildah needs user namespaces"
    mkdir context
    cp -a "$ROOT" context/root
    cat >context/Containerfile <<'END'
FROM scratch
COPY root /
RUN mkdir -p /t/dir/sub /t/emptied/sub /t/real /t/gone && cd /t && echo 1 >file && \
    echo 2 >dir/sub/a && echo 3 >emptied/sub/b && echo 4 >real/c && echo 5 >gone/d && \
    ln -s real link && ln -s real unlinked && ln real/c second && echo 6 >kept && mkfifo pipe
RUN cd /t && rm -r file dir emptied gone unlinked && mkdir file emptied unlinked && \
    echo 7 >file/e && echo 8 >dir && echo 9 >emptied/f && echo 10 >link/g && ln kept third && \
    chown 12:34 kept && chmod 4751 kept && echo 11 >'unlinked/é x'
RUN cd /t && rm second && mv real moved && ln -s moved real && chmod 700 file
ENV GREETING="hello there"
WORKDIR /t/link
USER nobody
ENTRYPOINT ["sh", "-c"]
CMD ["echo $GREETING $(id -u) $(cat g)"]
END
    stored buildah bud --quiet --layers --isolation chroot --network host --pull-never \
        --timestamp 1600000000 -t app context
}

# list_files ROOT
list_files() {
    rewind run --root "$1" --entrypoint sh -u root -w / -- -c 'find /bin /t | sort |
        while read -r name; do
            stat -c "%N %f %u %g %Y" "$name"
            [ ! -f "$name" ] || [ -L "$name" ] || echo $(stat -c %h "$name") $(md5sum <"$name")
        done'
}

test_every_form_has_the_files_that_podman_exports() {
    local form
    build_image
    pod export -o flat.tar "$(pod create --network none --pull never app)"
    pod save --quiet -o docker.tar app
    skopeo copy --quiet docker-archive:docker.tar oci:layout:app
    skopeo copy --quiet docker-archive:docker.tar dir:directory
    skopeo copy --quiet --dest-compress-format zstd docker-archive:docker.tar oci-archive:zstd.tar
    xz -0 --keep docker.tar

    list_files flat.tar >wanted
    has wanted '/t/file/e'
    list_files docker.tar >found
    diff wanted found
    rewind show last --json | jq -r .inputs.root >image
    for form in docker.tar:app docker.tar.xz layout:app directory zstd.tar; do
        expect 0 rewind run --root "$form"
        same "$(cat out)" "hello there 65534 10"
        same "$(rewind show last --json | jq -r .inputs.root)" "$(cat image)"
    done
    expect 0 rewind run --root <(pod save --quiet app)
    same "$(cat out)" "hello there 65534 10"
}

run_tests

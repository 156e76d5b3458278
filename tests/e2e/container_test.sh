#!/bin/bash
# What a container image says about its command. umoci makes the images.
# shellcheck disable=SC2016 # the guest's shell expands them
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

# make_image OPTION...: oci:app, configured with umoci's options. Its layer has no padding.
make_image() {
    umoci init --layout oci
    umoci new --image oci:app
    umoci insert --rootless --image oci:app "$ROOT" /
    umoci config --image oci:app "$@"
}

contain() { rewind run --root oci:app --epoch "$EPOCH" "$@"; }

test_the_image_gives_defaults_and_options_win() {
    local report='echo $PWD $(id -u) $A $B $PATH'
    local usual=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
    make_image --config.env A=image --config.env B=image --config.env PATH=/bin \
        --config.user nobody --config.workingdir /not/there
    expect 0 contain -- sh -c "$report"
    same "$(cat out)" "/not/there 65534 image image /bin"
    expect 0 contain --env-file <(echo B=mine) -e "PATH=$usual" -u root -w /etc -- sh -c "$report"
    same "$(cat out)" "/etc 0 image mine $usual"
    refused 'needs a command' contain
}

test_the_command_is_made_as_docker_makes_it() {
    make_image --config.entrypoint echo --config.entrypoint entry --config.cmd usual
    same "$(contain)" "entry usual"
    same "$(contain -- given)" "entry given"
    same "$(contain --entrypoint '' -- echo alone)" alone
    same "$(contain --entrypoint pwd)" /
    expect 0 rewind replay last --root oci:app --entrypoint pwd
    refused 'recorded with the command pwd' rewind replay last --entrypoint echo
    refused 'needs a command' contain --entrypoint ''
    expect 0 rewind check --root oci:app --schedules 2
}

test_a_mounted_project_is_checked_and_replays_without_its_sources() {
    make_image --config.workingdir /src
    tar -C oci -cf image.tar .
    mkdir project
    echo pool_test >project/test.sh
    expect 1 rewind check --root image.tar --mount project:/src --json -- sh test.sh
    rm -r oci image.tar project
    expect 0 rewind replay "$(jq -r .failing out)"
}

run_tests

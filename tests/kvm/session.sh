#!/bin/bash
# What kvm_test.sh has done where there is KVM, all at once, since starting that machine is slow.
# It judges nothing: each command leaves NAME.out, NAME.err and NAME.status in results/.
export REWIND_HOME=$PWD/home
mkdir results

note() {
    "${@:2}" >"results/$1.out" 2>"results/$1.err"
    echo $? >"results/$1.status"
    echo "$1 was done after $SECONDS s"
}

on_kvm() { rewind "$1" --engine kvm --root root --memory 256M --epoch 1700000000 "${@:2}"; }
last_id() { rewind show last --json | jq -r .run; }

record() {
    note "$1" on_kvm run --json "${@:2}"
    note "$1-events" rewind events last --json
}

note doctor rewind doctor --engine kvm --json
if [ "$(id -u)" = 0 ] && ! su nobody -s /bin/sh -c 'test -w /dev/kvm'; then
    note forbidden su nobody -s /bin/sh -c "$(command -v rewind) run --engine kvm -- true"
fi

# Two of these boot for themselves, and their keyframes fall wherever the host's clock says.
for number in {1..9}; do
    [ "$number" != 5 ] || rm -rf home
    record "run-$number" --keyframe-interval "$((number * 250))ms" -- workload
done
record run-10 --keyframe-interval 400ms -- workload
busy=$(last_id)
note replay rewind replay "$busy" --json
for step in $(jq '.keyframe_steps[]' results/replay.out); do
    note "from-$step" rewind replay "$busy" --from "$step" --json
done
note export rewind export "$busy" --replayable -o busy.rwd

# The translator leaves keyframes of its own, which KVM must not take for its own.
record unframed --no-keyframes --seed 1 -- workload brief
note stressed rewind replay last --stress 1 --json
note looked rewind ps last end --keyframe-interval 20ms
note after-looking rewind replay last --from 4000 --json

note fork rewind fork "$busy" 3000 --seed 7 --json
note fork-replay rewind replay last --json
note fork-inside rewind fork "$busy" 3000+5 --seed 7

note check on_kvm check --json --vary schedule -- pipefail_sigpipe.sh
note check-replay rewind replay "$(jq -r .failing results/check.out)" --json
note check-setup on_kvm check --json --vary schedule --setup 'echo ready >/tmp/ready' \
    --schedules 3 -- cat /tmp/ready

record crash --artifact /tmp/left --out artifacts -- sh -c 'echo behind >/tmp/left; kill -SEGV $$'
record deadlock -- sh -c 'mkfifo /tmp/never; cat /tmp/never'
record timeout --timeout 20ms -- sh -c 'while :; do echo >/dev/null; done'
record cpuid -- workload cpuid
record aes -- workload aes
note spin on_kvm run --handoff-timeout 1s -- workload spin
# shellcheck disable=SC2016 # the guest's shell expands these
note found-then-spin on_kvm check --json --vary seed --all --handoff-timeout 3s -- sh -c \
    'n=$(od -An -N1 -tu1 /dev/urandom); [ $((n % 16)) != 1 ] || workload spin; exit $((n % 2))'
note wall on_kvm run --wall-timeout 2s -- workload spin
note counted on_kvm run --time-model instructions:0 -- true
note host rewind run --engine kvm --memory 256M --json -- cat root/etc/group

export NIX_CONFIG="store = $PWD/store
substituters =
sandbox-paths = /bin/sh=/bin/busybox"
note nix rewind nix --engine kvm --memory 256M --json -f cases.nix library
chmod -R u+w store && rm -rf store

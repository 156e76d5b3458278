"""Run by gdb: steps threads forwards and then backwards, and compares their registers."""

import os
import random

import gdb

NAMES = "rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip xmm0 xmm1".split()


def do(command):
    return gdb.execute(command, to_string=True)


def state():
    frame = gdb.selected_frame()
    return [gdb.selected_thread().num] + [str(frame.read_register(name)) for name in NAMES]


def walk(length):
    do("stepi")  # out of any system call, whose result is not there before it ends
    states = []
    for _ in range(length):
        states.append(state())
        do("stepi")
    assert state() != states[-1]
    for index, expected in reversed(list(enumerate(states))):
        do("reverse-stepi")
        assert state() == expected, f"step {index}: {state()} is not {expected}"


chance = random.Random(int(os.environ["SEED"]))
total = 0
for _ in range(8):
    place = chance.choice(["sched_yield", "usleep", "getppid", "twice", "pthread_mutex_lock"])
    do(f"tbreak {place}")
    do(f"ignore $bpnum {chance.randrange(4)}")
    do("continue")
    if chance.random() < 0.5:
        chance.choice(gdb.selected_inferior().threads()).switch()
    length = chance.randrange(10, 150)
    walk(length)
    total += length
print(f"{total} steps went back as they came")

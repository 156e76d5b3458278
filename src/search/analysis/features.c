#include "search/analysis/features.h"

#include "trace/describe.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum { RAX = 0, RDX = 2, RSI = 6, R8 = 8, R10 = 10 };

static bool waits_with_timeout(const uint64_t *registers) {
    uint64_t operation = registers[RSI] & FUTEX_CMD_MASK & UINT32_MAX;
    switch (registers[RAX]) {
    case SYS_futex:
        return registers[R10] && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
    case SYS_poll:
        return (int32_t)registers[RDX] > 0;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int32_t)registers[R10] > 0;
    case SYS_ppoll:
        return registers[RDX] != 0;
    case SYS_epoll_pwait2:
        return registers[R10] != 0;
    case SYS_select:
    case SYS_pselect6:
        return registers[R8] != 0;
    default:
        return false;
    }
}

unsigned features_of_call(const struct engine_registers *registers) {
    switch (registers->general[RAX]) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_alarm:
    case SYS_setitimer:
    case SYS_timer_settime:
    case SYS_timerfd_settime:
        return FEATURE_SLEEPS;
    case SYS_getrandom:
    case SYS_execve: /* every program is given random bytes */
        return FEATURE_RANDOMNESS;
    case SYS_getdents:
    case SYS_getdents64:
        return FEATURE_LISTINGS;
    case SYS_pipe:
    case SYS_pipe2:
    case SYS_socketpair:
    case SYS_connect:
    case SYS_accept:
    case SYS_accept4:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_recvfrom:
    case SYS_recvmsg:
        return FEATURE_STREAMS;
    default:
        return waits_with_timeout(registers->general) ? FEATURE_SLEEPS : 0;
    }
}

unsigned features_of_event(const struct event *event) {
    struct event_part data = {event->data, event->size};
    if (event->kind == EVENT_FORK)
        return FEATURE_THREADS;
    if (event->kind == EVENT_WRITE)
        return FEATURE_FILE_WRITES;
    bool is_random = event_part_is(data, "/dev/urandom") || event_part_is(data, "/dev/random");
    return event->kind == EVENT_OPEN && is_random ? FEATURE_RANDOMNESS : 0;
}

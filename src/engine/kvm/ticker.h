/* Brings a thread out of KVM_RUN now and then, so that it can look at the time and at whether it
 * has been cancelled. The signal is blocked everywhere else, and the guest cannot tell. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* A zeroed one is stopped. */
struct ticker {
    pid_t thread; /* that it ticks for, or 0 */
    timer_t timer;
};

/* Makes it tick for the calling thread, and gives the signals to block inside KVM_RUN. Sets errno
 * if it fails. */
bool ticker_start(struct ticker *ticker, sigset_t *blocked);
void ticker_stop(struct ticker *ticker);

/* Takes the ticks that are waiting, and returns the CPU time that the calling thread has used. */
uint64_t ticker_take(void);

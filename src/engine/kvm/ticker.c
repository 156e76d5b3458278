#include "engine/kvm/ticker.h"

#include "base/memory.h"
#include "base/units.h"

#include <pthread.h>
#include <unistd.h>

#define TICK_SIGNAL SIGRTMIN
#define TICK_NS (10 * NS_PER_MS)

static sigset_t tick_alone(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, TICK_SIGNAL);
    return set;
}

/* Never called, but a signal without one would end the process. */
static void handle(int number UNUSED) {
}

bool ticker_start(struct ticker *ticker, sigset_t *blocked) {
    sigset_t tick = tick_alone();
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
    event._sigev_un._tid = gettid();
    ticker_stop(ticker);
    sigaction(TICK_SIGNAL, &(struct sigaction){.sa_handler = handle}, NULL);
    pthread_sigmask(SIG_BLOCK, &tick, blocked);
    sigdelset(blocked, TICK_SIGNAL);
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &ticker->timer) != 0)
        return false;
    ticker->thread = gettid();
    struct timespec period = {.tv_nsec = TICK_NS};
    return timer_settime(ticker->timer, 0, &(struct itimerspec){period, period}, NULL) == 0;
}

void ticker_stop(struct ticker *ticker) {
    if (ticker->thread)
        timer_delete(ticker->timer);
    ticker->thread = 0;
}

uint64_t ticker_take(void) {
    sigset_t tick = tick_alone();
    while (sigtimedwait(&tick, NULL, &(struct timespec){0}) > 0)
        continue;
    return units_thread_ns();
}

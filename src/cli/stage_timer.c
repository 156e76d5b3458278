#include "cli/stage_timer.h"

#include "cli/print.h"

#include <errno.h>
#include <time.h>

static void *tick(void *context) {
    struct stage_timer *timer = context;
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    pthread_mutex_lock(&timer->lock);
    for (unsigned seconds = 1; !timer->stops; seconds++) {
        next.tv_sec++;
        while (!timer->stops && pthread_cond_clockwait(&timer->has_stopped, &timer->lock,
                                                       CLOCK_MONOTONIC, &next) != ETIMEDOUT)
            continue;
        if (!timer->stops)
            print_progress("%s, %u s", timer->text, seconds);
    }
    pthread_mutex_unlock(&timer->lock);
    return NULL;
}

void stage_timer_show(struct stage_timer *timer, const char *text) {
    stage_timer_hide(timer);
    print_progress("%s", text);
    *timer = (struct stage_timer){text, .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .has_stopped = PTHREAD_COND_INITIALIZER};
    if (!print_shows_progress() || pthread_create(&timer->thread, NULL, tick, timer) != 0)
        timer->text = NULL;
}

void stage_timer_hide(struct stage_timer *timer) {
    if (!timer->text)
        return;
    pthread_mutex_lock(&timer->lock);
    timer->stops = true;
    pthread_cond_signal(&timer->has_stopped);
    pthread_mutex_unlock(&timer->lock);
    pthread_join(timer->thread, NULL);
    timer->text = NULL;
}

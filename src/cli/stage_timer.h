/* Keeps the progress line moving on a terminal while a long stage has nothing to report. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is stopped. It must not move while it runs. */
struct stage_timer {
    const char *text; /* or NULL if it is stopped */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_stopped;
    bool stops;
};

/* Shows the text at once, and again each second with the time that has passed. It borrows the text,
 * and replaces whatever the timer was showing. */
void stage_timer_show(struct stage_timer *timer, const char *text);
/* Call this before printing anything else. */
void stage_timer_hide(struct stage_timer *timer);

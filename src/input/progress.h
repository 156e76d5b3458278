/* Counts the bytes of a long job, reports them to a listener, and lets the listener cancel the
 * job. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Told, every few megabytes, how many bytes have been handled; never told anything when the root is
 * unchanged. Returning false gives up, with ECANCELED as the error's code. */
struct progress_listener {
    bool (*report)(void *context, uint64_t bytes); /* may be NULL */
    void *context;
};

struct progress {
    struct progress_listener listener;
    uint64_t bytes;
    uint64_t reported;
};

/* Fails only if the watcher gives up. */
bool progress_add(struct progress *progress, uint64_t bytes, struct error *err);

/* Counts the bytes of a long job for whoever is watching, and lets them stop it. */
#pragma once

#include "input/root.h"

struct progress {
    struct root_progress listener;
    uint64_t bytes;
    uint64_t reported;
};

/* Fails only if the watcher gives up. */
bool progress_add(struct progress *progress, uint64_t bytes, struct error *err);

/* The baseline: one run of the whole command as it is. It shows which tests there are, how each
 * ends and what each does, and every later run is a fork of it. */
#pragma once

#include "run/recording.h"
#include "suite/catalog.h"
#include "suite/shared_state.h"

/* A zeroed one is empty. */
struct baseline {
    struct recording recording;
    struct keyframes keyframes;
    struct test_catalog catalog;
    struct shared_state shared;
};

struct baseline_listener {
    void (*progress)(void *context, size_t tests); /* called often, while the guest runs */
    void *context;
};

/* Records and stores the run. The caller releases *out in any case. */
bool baseline_make(struct baseline *out, const struct run_context *context,
                   const struct run_spec *spec, struct baseline_listener listener,
                   struct error *err);
void baseline_free(struct baseline *baseline);

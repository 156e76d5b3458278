/* The inputs that say what comes before a command, and what varies once it starts. */
#pragma once

#include "cli/options/arguments.h"
#include "run/spec.h"

/* For the tables of options that have them. */
#define OPTIONS_OF_VARIATION                                                                       \
    {"dir-order", "N", "List directories by name (1), backwards (2) or shuffled (3 and up).", 0},  \
        {"clock", "EDGE[-TIME]",                                                                   \
         "Set the clock to so long before, or with + after, the guest's next midnight, month, "    \
         "year, leap-day, dst-start or dst-end.",                                                  \
         0},                                                                                       \
        {"speed", "N", "Slow threads down and make timers late, as drawn from N.", 0},             \
        {"io", "N",                                                                                \
         "Make reads of pipes and sockets short, and interrupt calls, as drawn from N.", 0},       \
    {                                                                                              \
        "disk", "N", "Make writes to files short, as a full disk does, as drawn from N.", 0        \
    }

/* Changes what the options mention, and nothing else. */
bool plan_apply(struct run_spec *spec, const struct arguments *arguments, struct error *err);

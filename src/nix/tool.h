/* Runs one of Nix's programs, and collects its output. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct tool_call {
    const char *const *words;       /* the program and its first arguments; ends in NULL */
    const struct string_list *more; /* further arguments, or NULL */
    bool quiet; /* otherwise it has our standard error, for progress and errors */
};

/* Appends each line of its standard output to *lines. It fails unless the program succeeds. */
bool tool_run(struct string_list *lines, struct tool_call call, struct error *err);

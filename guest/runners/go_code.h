/* Tells Rewind which code of a Go program is the project's and which is the runtime's, and where
 * the runtime switches between goroutines. */
#pragma once

#include "go_symbols.h"
#include "words.h"

/* Each has the addresses of a `code` mark. */
struct go_code {
    struct words project, runtime, channels, switches, starts;
};

struct go_code go_code_find(const struct program_file *file, const struct go_symbols *symbols);

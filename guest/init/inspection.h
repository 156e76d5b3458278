/* A request to look inside a frozen job, and the replies to it. */
#pragma once

#include "guest/inspection.h"
#include "macros.h"
#include "state.h"

#include <stdint.h>

struct inspection {
    struct abi_inspection header;
    char **arguments, **environment; /* as a job's */
    const struct init_state *init;
};

struct inspection inspection_read(const struct init_state *init);

void inspection_reply(enum abi_reply reply, uint64_t value, const void *data, size_t size);
/* These add the text for errno, unless it is 0. */
PRINTF_LIKE(1) void inspection_warn(const char *format, ...);
_Noreturn PRINTF_LIKE(1) void inspection_fail(const char *format, ...);

/* Opens /proc/PID/NAME. */
int inspection_open_proc(const struct inspection *inspection, unsigned pid, const char *name,
                         int flags);

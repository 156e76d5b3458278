/* Asks the debuginfod servers in $DEBUGINFOD_URLS. They learn what is being debugged, so the user
 * is told first, and they may be slow or gone, so no wait is without a limit. */
#pragma once

#include "run/runner.h"

/* A zeroed one asks nothing. */
struct symbol_servers {
    const struct run_context *context; /* whose `warn` tells the user */
    bool told, given_up;
};

/* Whether there are any to ask. If so, the user has been told. */
bool symbol_servers_announce(struct symbol_servers *servers);

/* The path of a copy of the source, or with `source` NULL of the debug file, or NULL. The caller
 * frees it. */
char *symbol_servers_fetch(struct symbol_servers *servers, const char *build_id,
                           const char *source);

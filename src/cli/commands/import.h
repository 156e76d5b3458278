/* Importing a .rwd on the way to something else. */
#pragma once

#include "cli/session.h"

/* `source` is a path or URL. The store is open for writing. The caller releases *out in any case.
 */
bool import_quietly(struct run_record *out, struct session *session, const char *source,
                    struct error *err);

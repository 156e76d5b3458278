/* Opens a .rwd file from a path, a pipe or a URL, and gives a seekable file. */
#pragma once

#include "store/rwd.h"

/* `source` is a path, "-" for standard input, or a URL. What is not a plain file is copied to a
 * nameless one in $TMPDIR, but only for as long as it agrees with its own header. The caller closes
 * *fd, even after a failure. Messages call the source "it". */
bool fetch_rwd(int *fd, const char *source, struct rwd_progress progress, struct error *err);

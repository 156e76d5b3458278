/* Detects whether other hosts are using a home on a network file system. Claims cannot tell, since
 * locks may be local to each host, as with NFS's `nolock` and Lustre's `localflock`. So a command
 * has an empty file in hosts/ while it runs. It makes its own before it looks for others', so of
 * two commands that start together, at least one sees the other.
 *
 * On other file systems all this does nothing. */
#pragma once

#include "store/store.h"

/* A zeroed one is absent. */
struct presence {
    char *path;
};

/* Waits while another host is trimming. A home that cannot be written is used unannounced. */
void presence_begin_use(struct presence *out, const struct store *store);

/* Returns false if another host may be using the home. The caller ends *out in any case. */
bool presence_begin_trim(struct presence *out, const struct store *store);

void presence_end(struct presence *presence);

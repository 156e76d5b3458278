/* Lists the metadata of a source's files on the host, to tell whether the source has changed
 * without reading the files on disk. */
#pragma once

#include "input/content.h"

#include <limits.h>

struct scan_entry {
    char *path;          /* on the host */
    const char *name;    /* the end of `path`: the place in the root */
    struct stat status;  /* not following a link */
    bool is_placeholder; /* an empty directory in place of a mounted /proc or the like */
    uint64_t checksum;   /* of its bytes, if its times cannot show a change; or 0 */
};

/* Parents come before their children, and siblings in order of name. A zeroed one is empty. */
struct scan {
    struct scan_entry *entries;
    size_t count;
    size_t capacity;
};

#define AUTO_SCAN CLEANUP(scan_free)

/* Lists `source` and, if it is a directory, all below it but sockets and the directory `home`. */
bool scan_source(struct scan *out, const char *source, const char *home, struct error *err);
void scan_free(struct scan *scan);

/* The target is empty if the entry is not a symbolic link. */
bool scan_read_link(const struct scan_entry *entry, char target[static PATH_MAX + 1],
                    struct error *err);

/* Whether the file is on a mounted /proc or the like. It follows a link. */
bool scan_shows_kernel(const char *path);

/* Fills in the checksums of the files on a tmpfs or the like, where a store through a mapping may
 * never set a time. */
void scan_sum_files_in_memory(struct scan *scan);

/* Means nothing on another host. */
struct digest scan_fingerprint(const struct scan *scan);

/* Timestamps are coarse, so a file changed a moment ago could change again and look the same. This
 * waits out that moment if it is short, and says whether any change from now on will show. */
bool scan_settle(const struct scan *scan);

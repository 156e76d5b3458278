/* Starting another program. Rewind blocks and ignores some signals, and the child does neither. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Where one of the child's standard streams leads. A zeroed one is inherited from this process. */
struct subprocess_stream {
    const char *path; /* opened by the child, for reading and writing */
    int fd;           /* used if there is no path, unless it is 0 */
};

#define SUBPROCESS_NULL ((struct subprocess_stream){.path = "/dev/null"})

enum subprocess_group {
    SUBPROCESS_SAME_GROUP,  /* Ctrl-C reaches the child too */
    SUBPROCESS_NEW_GROUP,   /* it does not, and the child's descendants can be ended with it */
    SUBPROCESS_NEW_SESSION, /* likewise, and a terminal that it opens becomes its controlling one */
};

struct subprocess {
    char *const *words;       /* ends with NULL */
    const char *program;      /* NULL for the first word; searched for in PATH */
    char *const *environment; /* NULL for this process's */
    struct subprocess_stream input, output, errors;
    enum subprocess_group group;
    bool closes_other_fds;
};

/* On failure it sets errno, since each caller has its own advice to give. */
bool subprocess_start(pid_t *child, const struct subprocess *request);

/* In a folder made by scripts/bundle, /proc/self/exe is only the dynamic loader, and this gives the
 * path of the script that starts Rewind. Otherwise it gives NULL. The caller frees it. */
char *subprocess_bundle_starter(void);

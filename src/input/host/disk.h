/* Reads the metadata of the host's files, and removes from it all that a guest must not see or
 * depend on. Nothing here writes, or opens anything but a directory. */
#pragma once

#include "base/text.h"
#include "guest/abi.h"
#include "input/content.h"

/* A zeroed one is empty. */
struct host_disk {
    char *home; /* Rewind's, with no link in it */
    struct stat home_status;
};

bool host_disk_open(struct host_disk *out, const char *home, struct error *err);
void host_disk_close(struct host_disk *disk);

struct host_stat {
    int error;                     /* the host's answer, for the guest; ENOENT if it is left out */
    struct abi_host_status status; /* without its key */
    uint64_t group;                /* as in a host_node */
    struct file_version version;
    bool has_own_date;   /* unlike /tmp's, which only says when any program last worked */
    bool is_placeholder; /* an empty directory, which stands for a view of the host's kernel */
    char *target;        /* of a link; the caller frees it */
};

/* `device` is that of its directory. Only a shortage of our own is a failure. */
bool host_disk_look(const struct host_disk *disk, const char *path, uint64_t device,
                    struct host_stat *out, struct error *err);

/* Adds each name, after its DT_* as one byte, in no particular order. *refusal gets an errno for
 * the guest, or 0. */
bool host_disk_list(const struct host_disk *disk, const char *path, struct string_list *out,
                    int *refusal, struct error *err);

/* Sorts out errno after a call about `path` has failed, in the same way. */
bool host_disk_refused(const char *path, int *refusal, struct error *err);

/* Why no guest can see this directory, or NULL. The path has no link in it. */
const char *host_disk_why_hidden(const struct host_disk *disk, const char *path);

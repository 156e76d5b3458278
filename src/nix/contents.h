/* Compares two builds of a store path, and lists the files that differ. Only what a NAR holds is
 * compared. */
#pragma once

#include "machine/machine.h"
#include "nix/host.h"

struct content_entry {
    char *path;
    uint32_t type; /* S_IFREG and so on */
    bool is_executable;
    struct hasher bytes; /* a file's contents, or a link's target */
};

/* A zeroed one is empty. */
struct contents {
    struct content_entry *items;
    size_t count, capacity;
};

#define AUTO_CONTENTS CLEANUP(contents_free)

/* Each adds all that is at or below the paths. The first uses the machine up. */
bool contents_of_guest(struct contents *out, struct machine *machine,
                       const struct string_list *paths, struct error *err);
bool contents_of_host(struct contents *out, const struct nix_host *host, const char *home,
                      const struct string_list *paths, struct error *err);
void contents_free(struct contents *contents);

enum content_change {
    CONTENT_REMOVED,
    CONTENT_ADDED,
    CONTENT_TYPE,
    CONTENT_BYTES,
    CONTENT_EXECUTABLE,
};

typedef void content_visitor(void *context, const char *path, enum content_change change);

/* Visits each difference in order of path, and sorts both lists to do so. */
void contents_compare(struct contents *before, struct contents *after, content_visitor *visit,
                      void *context);

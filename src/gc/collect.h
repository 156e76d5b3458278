/* Garbage collection: frees every file that no stored run needs and no running command has
 * claimed. */
#pragma once

#include "store/store.h"

enum garbage {
    GARBAGE_PAGES,
    GARBAGE_KEYFRAMES,
    GARBAGE_BLOBS,
    GARBAGE_IMAGES,
    GARBAGE_CONTENTS, /* of the host's files */
    GARBAGE_CACHE,
    GARBAGE_LEFTOVERS, /* of killed writers */
    GARBAGE_KINDS,
};

struct collection {
    struct file_total freed[GARBAGE_KINDS];
    /* Why something that may be garbage was left. */
    bool in_use;
    bool short_of_space;
    bool unreadable; /* nobody can say which blobs and images some run needs */
    struct error unreadable_cause;
};

bool collect_garbage(struct collection *out, const struct store *store, bool dry_run,
                     struct error *err);

/* The bytes of blobs, images and host files that it would free. That reads no page. */
bool collect_measure(uint64_t *bytes, const struct store *store, struct error *err);

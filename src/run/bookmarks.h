/* Notes that people have left at moments of a run. They are no input: the run's id ignores them. */
#pragma once

#include "run/position.h"

enum {
    BOOKMARKS_VERSION = 1,
    BOOKMARKS_MAX_COUNT = 1000,
    BOOKMARKS_MAX_NOTE = 4096,
    /* Of their text, in which a byte of a note may take two. */
    BOOKMARKS_MAX_SIZE = BOOKMARKS_MAX_COUNT * (2 * BOOKMARKS_MAX_NOTE + 128),
};

struct bookmark {
    struct position position;
    char *note;
};

/* In order of position, with at most one at each. A zeroed list is empty. */
struct bookmarks {
    struct digest run;
    struct bookmark *items;
    size_t count, capacity;
};

#define AUTO_BOOKMARKS CLEANUP(bookmarks_free)

void bookmarks_free(struct bookmarks *list);

void bookmarks_format(const struct bookmarks *list, struct buffer *out);
/* The error's code is ENOTSUP for a later version. The caller releases *out in any case. */
bool bookmarks_parse(struct bookmarks *out, const uint8_t *at, size_t size, struct error *err);

/* A run without any is no failure. The caller releases *out in any case. */
bool bookmarks_load(struct bookmarks *out, const struct store *store, const struct digest *run,
                    struct error *err);

/* Adds or replaces the bookmark at a position, or with a NULL note removes it. */
bool bookmarks_set(const struct store *store, const struct digest *run, struct position position,
                   const char *note, struct error *err);
/* Adds a list to the stored one. Where both have a note, the new one goes below the old. */
bool bookmarks_merge(const struct store *store, const struct bookmarks *offered, struct error *err);

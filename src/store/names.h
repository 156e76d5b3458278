/* Resolves and prints the names of runs: an id, a unique prefix of one, or `last`. */
#pragma once

#include "store/store.h"

enum { RUN_SHORT_ID_LENGTH = 16 };

/* The id as people and scripts see it: the first digits of the hash of the spec. Returns `text`. */
char *names_shorten(const struct digest *id, char text[DIGEST_HEX_SIZE]);

bool names_resolve(const struct store *store, const char *name, struct digest *id,
                   struct error *err);

bool names_set_last(const struct store *store, const struct digest *id, struct error *err);
bool names_forget_last(const struct store *store, struct error *err);

/* Whether to look for the run in another home instead, which has runs: this one has none of that
 * name, or an older `last`. It opens nothing there. */
bool names_is_elsewhere(const struct store *store, const char *name, const char *other_home);

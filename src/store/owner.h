/* Keeps root from working in another user's home, which it may be given under `sudo -E` or in a
 * container. Root's files would be in that user's way, and the user could plant links there. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* If this is root, the other user whom the home belongs to, or would belong to by its nearest
 * parent, or who has a link on the way to it. Otherwise 0. */
uid_t owner_other_than_root(const char *home);

/* The home that root uses instead of such a one. The caller frees the result. */
char *owner_home_of_root(void);

/* Gives up being root, for good. */
bool owner_become(uid_t user, struct error *err);

/* If the home is why `err` was refused, replaces its hint with the way out. */
void owner_explain(const char *home, struct error *err);

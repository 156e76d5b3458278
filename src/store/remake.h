/* Repairs a damaged blob or image from the source that this command made it from. Damage is found
 * only as bytes are used, which may be in the middle of a run. The run then goes on with the new
 * copy. */
#pragma once

#include "store/store.h"

struct remaker {
    bool (*remake)(void *context, struct error *err); /* stores it again */
    void (*release)(void *context);
    void *context;
};

/* The store releases the context when it closes. */
void remake_offer(const struct store *store, const struct digest *name, struct remaker remaker);

/* Whether the blob or image has been stored again, now or for another thread. Its source may have
 * changed, so the caller checks it once more. */
bool remake_try(const struct store *store, const struct digest *name);

/* For the store itself. */
struct remakers *remakers_create(void);
void remakers_destroy(struct remakers *remakers);

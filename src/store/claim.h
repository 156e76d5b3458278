/* Locks that keep garbage collection from removing what a running command uses. A command claims
 * whatever it is about to use or refer to, *before* it looks whether that is there. The collector
 * blocks new claims, skips what is claimed, and only then reads which runs need what.
 *
 * A claim is a lock on one byte of the home's `lock` file. It takes no space on a full disk, and
 * lasts until the store is closed or the process dies. */
#pragma once

#include "store/store.h"

enum claim_kind {
    CLAIM_RUN,      /* a record, and so all that it needs */
    CLAIM_FILE,     /* a blob, an image or another file with a digest for its name */
    CLAIM_PAGES,    /* without a name: the whole page store */
    CLAIM_PACKING,  /* without a name: every image, while it is not known which one is wanted */
    CLAIM_CONTENTS, /* without a name: every stored copy of a host file */
    CLAIM_EVERYTHING = 127, /* without a name. Removing waits for it, so it is soon released. */
};

/* Waits while something is being removed. Where locks do not work it does nothing, and
 * store_hold_claims() fails. */
void store_claim(const struct store *store, enum claim_kind kind, const struct digest *name);
/* Gives up a claim that has no name. */
void store_release(const struct store *store, enum claim_kind kind);

/* Makes the claims of others wait, until store_admit_claims() or the store's closing. The store was
 * not opened with STORE_READ. */
bool store_hold_claims(const struct store *store, struct error *err);
void store_admit_claims(const struct store *store);

/* Whether another user of the home has claimed it. For a file the answer is now and then a needless
 * yes. */
bool store_is_claimed(const struct store *store, enum claim_kind kind, const struct digest *name);

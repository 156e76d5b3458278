#include "store/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Releases that share a home must agree on these places. */
enum {
    KIND_SHIFT = 56,
    /* A search claims a file for each trial, and the kernel walks a list of all locks for every new
     * one. Sharing bytes keeps that list short. */
    FILE_BITS = 10,
    GATE = CLAIM_EVERYTHING, /* held for writing by whoever removes things */
};

static struct flock byte_of(unsigned kind, const struct digest *name, short type) {
    uint64_t place = name ? digest_key(name) : 0;
    place &= (1ULL << (kind == CLAIM_FILE ? FILE_BITS : KIND_SHIFT)) - 1;
    return (struct flock){
        .l_type = type, .l_start = (off_t)((uint64_t)kind << KIND_SHIFT | place), .l_len = 1};
}

static bool set_lock(const struct store *store, unsigned kind, const struct digest *name,
                     short type) {
    struct flock lock = byte_of(kind, name, type);
    return TEMP_FAILURE_RETRY(fcntl(store_lock_fd(store), F_OFD_SETLKW, &lock)) == 0;
}

/* Whoever holds the gate now may have missed this claim, so it waits for them to finish. Whoever
 * takes the gate later sees it. */
void store_claim(const struct store *store, enum claim_kind kind, const struct digest *name) {
    set_lock(store, kind, name, F_RDLCK);
    struct flock holder = byte_of(GATE, NULL, F_RDLCK);
    /* Passing through would give the gate up if this store itself held it. */
    if (fcntl(store_lock_fd(store), F_OFD_GETLK, &holder) != 0 || holder.l_type == F_UNLCK)
        return;
    set_lock(store, GATE, NULL, F_RDLCK);
    set_lock(store, GATE, NULL, F_UNLCK);
}

void store_release(const struct store *store, enum claim_kind kind) {
    set_lock(store, kind, NULL, F_UNLCK);
}

bool store_hold_claims(const struct store *store, struct error *err) {
    return set_lock(store, GATE, NULL, F_WRLCK) ||
           error_errno(err, "cannot lock %s against other commands", store_home(store));
}

void store_admit_claims(const struct store *store) {
    set_lock(store, GATE, NULL, F_UNLCK);
}

bool store_is_claimed(const struct store *store, enum claim_kind kind, const struct digest *name) {
    struct flock lock = byte_of(kind, name, F_WRLCK);
    return fcntl(store_lock_fd(store), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

#include "store/remake.h"

#include <pthread.h>
#include <stdlib.h>

struct offer {
    struct digest name;
    struct remaker remaker;
    bool tried, succeeded;
};

/* The lock guards the rest, and is held while a copy is made. */
struct remakers {
    pthread_mutex_t lock;
    struct offer *offers;
    size_t count, capacity;
};

struct remakers *remakers_create(void) {
    struct remakers *remakers = memory_new(1, sizeof *remakers);
    pthread_mutex_init(&remakers->lock, NULL);
    return remakers;
}

void remakers_destroy(struct remakers *remakers) {
    for (size_t i = 0; i < remakers->count; i++)
        remakers->offers[i].remaker.release(remakers->offers[i].remaker.context);
    pthread_mutex_destroy(&remakers->lock);
    free(remakers->offers);
    free(remakers);
}

void remake_offer(const struct store *store, const struct digest *name, struct remaker remaker) {
    struct remakers *all = store_remakers(store);
    pthread_mutex_lock(&all->lock);
    all->offers = memory_grow(all->offers, &all->capacity, all->count + 1, sizeof *all->offers);
    all->offers[all->count++] = (struct offer){*name, .remaker = remaker};
    pthread_mutex_unlock(&all->lock);
}

bool remake_try(const struct store *store, const struct digest *name) {
    struct remakers *all = store_remakers(store);
    bool succeeded = false;
    pthread_mutex_lock(&all->lock);
    for (size_t i = 0; i < all->count && !succeeded; i++) {
        struct offer *offer = &all->offers[i];
        struct error ignored; /* the damage is what the user must be told of */
        if (!digest_equal(&offer->name, name))
            continue;
        if (!offer->tried)
            offer->succeeded = offer->remaker.remake(offer->remaker.context, &ignored);
        offer->tried = true;
        succeeded = offer->succeeded;
    }
    pthread_mutex_unlock(&all->lock);
    return succeeded;
}

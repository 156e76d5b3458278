/* A hundred workers each take a connection slot under a lock, but give it back without one. Two
 * that do so at once lose a slot. -DFIXED gives it back under the lock. */
#include <pthread.h>
#include <stdio.h>

enum { WORKERS = 100, SLOTS = 128, QUERIES = 2000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int spare[SLOTS], spare_count;
static unsigned answers[SLOTS];

static int take_slot(void) {
    pthread_mutex_lock(&lock);
    int slot = spare[--spare_count];
    pthread_mutex_unlock(&lock);
    return slot;
}

static void give_back(int slot) {
#ifdef FIXED
    pthread_mutex_lock(&lock);
#endif
    spare[spare_count++] = slot; /* window */
#ifdef FIXED
    pthread_mutex_unlock(&lock);
#endif
}

static void *work(void *nothing) {
    int slot = take_slot();
    for (unsigned i = 0; i < QUERIES; i++)
        answers[slot] = answers[slot] * 31 + i;
    give_back(slot);
    return nothing;
}

int main(void) {
    pthread_t threads[WORKERS];
    for (int slot = 0; slot < SLOTS; slot++)
        give_back(slot);
    for (int i = 0; i < WORKERS; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            return 2;
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);

    int seen[SLOTS] = {0};
    int distinct = 0;
    for (int i = 0; i < spare_count && i < SLOTS; i++)
        distinct += !seen[spare[i]]++;
    if (distinct != SLOTS || spare_count != SLOTS)
        fprintf(stderr, "%d slots are spare, and %d distinct, of %d\n", spare_count, distinct,
                SLOTS);
    return distinct != SLOTS || spare_count != SLOTS;
}

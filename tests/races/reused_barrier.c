/* A spinning barrier lets the others go before it resets its count. One that is quick to the next
 * round has its arrival wiped out, and all spin for ever. -DFIXED resets the count first. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { THREADS = 3, ROUNDS = 4 };

static atomic_int arrived, generation;

static void meet(void) {
    int ours = generation;
    if (++arrived < THREADS) {
        while (generation == ours)
            sched_yield();
        return;
    }
#ifdef FIXED
    arrived = 0;
    generation++;
#else
    generation++; /* window */
    arrived = 0;  /* window */
#endif
}

static void *work(void *nothing) {
    for (int round = 0; round < ROUNDS; round++)
        meet();
    return nothing;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            return 2;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

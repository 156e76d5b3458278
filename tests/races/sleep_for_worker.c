/* Speed: the test sleeps for five times as long as its worker should need. -DFIXED joins it. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { ROUNDS = 2000000, PATIENCE_US = 50000 };

static atomic_bool done;

static void *work(void *unused) {
    for (volatile int i = 0; i < ROUNDS; i++)
        continue;
    done = 1;
    return unused;
}

int main(void) {
    pthread_t worker;
    if (pthread_create(&worker, NULL, work, NULL) != 0)
        return 2;
#ifdef FIXED
    pthread_join(worker, NULL);
#else
    usleep(PATIENCE_US); /* window */
#endif
    if (!done)
        fputs("the worker has not finished\n", stderr);
    return !done;
}

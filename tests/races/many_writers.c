/* Ten threads publish the same settings in two steps, and one checks them. It fails only if it
 * looks after some thread's first step and before anyone's second. -DFIXED sets the flag last. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { WRITERS = 10, PORT = 8080 };

static atomic_int configured, port;

static void *configure(void *nothing) {
#ifdef FIXED
    port = PORT;
    configured = 1;
#else
    configured = 1; /* window */
    port = PORT;    /* window */
#endif
    return nothing;
}

static void *use(void *nothing) {
    if (configured && port != PORT) {
        fputs("configured, but there is no port\n", stderr);
        exit(1);
    }
    return nothing;
}

int main(void) {
    pthread_t threads[WRITERS + 1];
    for (int i = 0; i <= WRITERS; i++)
        if (pthread_create(&threads[i], NULL, i < WRITERS ? configure : use, NULL) != 0)
            return 2;
    for (int i = 0; i <= WRITERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

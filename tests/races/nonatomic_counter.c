/* Non-atomic counter: request ids come from a plain increment, which is a load
 * and a separate store, so two threads can be given the same id.
 * -DFIXED makes the counter atomic. */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

enum { CLIENTS = 2, REQUESTS = 4 };

struct client {
    pthread_t thread;
    unsigned ids[REQUESTS];
};

#ifdef FIXED
static _Atomic unsigned next_id;
#else
static unsigned next_id;
#endif

/* Out of line, as it would be in a library. */
__attribute__((noinline)) static unsigned new_request_id(void) {
    return next_id++; /* window */
}

static void *send_requests(void *arg) {
    struct client *client = arg;
    for (int i = 0; i < REQUESTS; i++)
        client->ids[i] = new_request_id();
    return NULL;
}

int main(void) {
    static struct client clients[CLIENTS];
    bool seen[CLIENTS * REQUESTS] = {false};
    for (int c = 0; c < CLIENTS; c++)
        if (pthread_create(&clients[c].thread, NULL, send_requests, &clients[c]) != 0)
            return 2;
    for (int c = 0; c < CLIENTS; c++)
        pthread_join(clients[c].thread, NULL);
    for (int c = 0; c < CLIENTS; c++) {
        for (int i = 0; i < REQUESTS; i++) {
            unsigned id = clients[c].ids[i];
            if (seen[id]) {
                fprintf(stderr, "id %u was given out twice\n", id);
                return 1;
            }
            seen[id] = true;
        }
    }
    return 0;
}

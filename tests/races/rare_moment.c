/* Two threads compute for a billion instructions between them. Each adds to a shared total once, in
 * the middle, without a lock. -DFIXED makes that addition atomic. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

enum { ROUNDS = 21000000 };

static volatile uint64_t total;

static uint64_t mix(uint64_t state) {
    for (int i = 0; i < ROUNDS; i++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
    return state;
}

static void *work(void *context) {
    uint64_t *states = context;
    states[1] = mix(states[0]);
#ifdef FIXED
    __atomic_fetch_add(&total, states[1], __ATOMIC_SEQ_CST);
#else
    total += states[1]; /* window */
#endif
    states[0] = mix(total | 1);
    return NULL;
}

int main(void) {
    uint64_t states[2][2] = {{1}, {2}};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        if (pthread_create(&threads[i], NULL, work, states[i]) != 0)
            return 2;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    if (total == states[0][1] + states[1][1])
        return 0;
    fputs("the total lacks one thread's part\n", stderr);
    return 1;
}

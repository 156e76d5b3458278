/* Speed: the test expects a little work to move a timestamp in milliseconds on, which it does not
 * on a fast machine. -DFIXED allows the two to be equal. */
#include <stdio.h>
#include <time.h>

enum { ROUNDS = 250000, MS_PER_SECOND = 1000, NS_PER_MS = 1000000 };

static long long now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (long long)now.tv_sec * MS_PER_SECOND + now.tv_nsec / NS_PER_MS;
}

int main(void) {
    long long created = now_ms();
    for (volatile int i = 0; i < ROUNDS; i++)
        continue;
    long long updated = now_ms();
#ifdef FIXED
    int is_in_order = updated >= created;
#else
    int is_in_order = updated > created; /* window */
#endif
    if (!is_in_order)
        fputs("it was not updated after it was created\n", stderr);
    return !is_in_order;
}

/* Two processes share a record under a sequence lock. The reader looks at the sequence only before
 * it copies, so it can take half of one update and half of the next. -DFIXED looks again
 * afterwards. */
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { UPDATES = 20, SUM = 1000 };

struct record {
    atomic_uint sequence;
    atomic_int used, spare;
};

static void update(struct record *record, int used) {
    record->sequence++;
    record->used = used;
    record->spare = SUM - used;
    record->sequence++;
}

static bool try_copy(struct record *record, int *sum) {
    unsigned before = record->sequence; /* window */
    int used = record->used;            /* window */
    *sum = used + record->spare;        /* window */
#ifdef FIXED
    if (record->sequence != before)
        return false;
#endif
    return before % 2 == 0;
}

int main(void) {
    struct record *record =
        mmap(NULL, sizeof *record, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (record == MAP_FAILED)
        return 2;
    update(record, 0);
    if (fork() == 0) {
        for (int i = 1; i <= UPDATES; i++)
            update(record, i);
        return 0;
    }
    int sum = SUM;
    for (int i = 0; i < UPDATES && sum == SUM; i++)
        while (!try_copy(record, &sum))
            sched_yield();
    wait(NULL);
    if (sum != SUM)
        fprintf(stderr, "the parts add up to %d\n", sum);
    return sum != SUM;
}

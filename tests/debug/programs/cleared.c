/* One thread clears a pointer that another then follows. Each language here has the same program.
 */
#include <pthread.h>
#include <stdio.h>

struct box {
    long *item;
    long uses;
};

long value = 42;
struct box shelf = {&value, 0};

static void *clear(void *unused) {
    shelf.item = NULL; /* clears */
    return unused;
}

__attribute__((noinline)) long take(struct box *box, long extra) {
    box->uses++;               /* counts */
    return *box->item + extra; /* crashes */
}

int main(int count, char **words) {
    (void)words;
    printf("took %ld\n", take(&shelf, count)); /* first call */
    fflush(stdout);
    pthread_t thread;
    pthread_create(&thread, NULL, clear, NULL);
    pthread_join(thread, NULL);
    printf("took %ld\n", take(&shelf, count)); /* second call */
}

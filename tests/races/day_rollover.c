/* The clock: a job is filed under today's date, and looked for under today's date when it is done.
 * -DFIXED reads the date once. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { WORK_US = 300000 };

static int today(void) {
    time_t now = time(NULL);
    struct tm parts;
    return localtime_r(&now, &parts)->tm_yday;
}

int main(void) {
    int filed = today();
    usleep(WORK_US); /* window */
#ifdef FIXED
    int wanted = filed;
#else
    int wanted = today();
#endif
    if (wanted != filed)
        fprintf(stderr, "nothing is filed under day %d\n", wanted);
    return wanted != filed;
}

/* Reads one clock: `time`, `gettimeofday`, or that with the given id. A second argument has it read
 * by a system call and not through the vDSO. */
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

int main(int count, char **arguments) {
    enum { DECIMAL = 10 };
    struct timespec now;
    if (count < 2)
        return 2;
    if (strcmp(arguments[1], "time") == 0)
        return time(NULL) < 0;
    if (strcmp(arguments[1], "gettimeofday") == 0)
        return gettimeofday(&(struct timeval){0}, NULL) != 0;
    clockid_t clock = (clockid_t)strtol(arguments[1], NULL, DECIMAL);
    return (count > 2 ? syscall(SYS_clock_gettime, clock, &now) : clock_gettime(clock, &now)) != 0;
}

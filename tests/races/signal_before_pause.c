/* A parent tests a flag and then calls pause(). If its child's SIGCHLD comes in between, it sleeps
 * for ever. -DFIXED blocks the signal until sigsuspend(). */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t child_has_ended;

static void note_end(int number) {
    child_has_ended = number == SIGCHLD;
}

int main(void) {
    signal(SIGCHLD, note_end);
#ifdef FIXED
    sigset_t blocked;
    sigset_t others;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, &others);
#endif
    if (fork() == 0)
        return puts("working") < 0;
    while (!child_has_ended) /* window */
#ifdef FIXED
        sigsuspend(&others);
#else
        pause(); /* window */
#endif
    return wait(NULL) < 0;
}

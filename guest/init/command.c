#include "command.h"

#include "explain.h"
#include "monitor.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Linux would otherwise let each sleep run 50 microseconds over. */
enum { TIMER_SLACK_NS = 1 };

static _Noreturn void give_up(struct start_failure *failure, const char *action,
                              const char *thing) {
    snprintf(failure->message, sizeof failure->message, "cannot %s %s: %s", action, thing,
             strerror(errno));
    _exit(EXIT_CANNOT_RUN);
}

struct start_failure *command_share_failure(void) {
    struct start_failure *failure =
        mmap(NULL, sizeof *failure, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (failure == MAP_FAILED)
        monitor_broken("cannot allocate memory");
    failure->message[0] = '\0';
    return failure;
}

void command_attach(const struct streams *streams) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
    setsid();
    for (int fd = 0; fd < (int)LENGTH(streams->job_ends); fd++)
        dup2(streams->job_ends[fd], fd);
    if (streams->terminal >= 0)
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
}

/* Prefers a file that can be executed, but settles for one whose refusal can be explained. */
static bool search_path(const char *name, const char *search, char found[PATH_MAX]) {
    bool exists = false;
    char *rest = strdupa(search);
    for (const char *directory; (directory = strsep(&rest, ":"));) {
        char path[PATH_MAX];
        int size = snprintf(path, sizeof path, "%s/%s", *directory ? directory : ".", name);
        struct stat status;
        if (size >= PATH_MAX || stat(path, &status) < 0 || S_ISDIR(status.st_mode))
            continue;
        bool executable = access(path, X_OK) == 0;
        if (executable || !exists)
            memcpy(found, path, size + 1);
        if (executable)
            return true;
        exists = true;
    }
    return exists;
}

int command_execute(char **arguments, struct start_failure *failure) {
    const char *path = arguments[0];
    char found[PATH_MAX];
    if (!strchr(path, '/')) {
        const char *search = getenv("PATH");
        if (!search)
            search = DEFAULT_PATH;
        if (!search_path(path, search, found)) {
            snprintf(failure->message, sizeof failure->message,
                     "%s: command not found in the root (PATH is %s)", path, search);
            return EXIT_NOT_FOUND;
        }
        path = found;
    }
    execv(path, arguments);
    int error = errno;

    if (error == ENOEXEC && is_plain_script(path)) {
        /* The shell's name goes in the spare place before the arguments. */
        arguments[0] = (char *)path;
        arguments[-1] = "/bin/sh";
        execv("/bin/sh", arguments - 1);
    }
    return explain_exec(path, error, failure);
}

void command_become(const struct guest_job *job, const struct user *user,
                    const struct streams *streams, struct start_failure *failure) {
    command_attach(streams);
    if (setgroups(user->group_count, user->groups) < 0 || setgid(user->gid) < 0 ||
        setuid(user->uid) < 0)
        give_up(failure, "become the user", job->user);
    if (chdir(job->directory) < 0)
        give_up(failure, "enter the directory", job->directory);
    environ = job->environment;
    setenv("HOME", user->home, false);
    _exit(command_execute(job->arguments, failure));
}

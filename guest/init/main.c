/* Gets ready, takes the job, starts its command and waits for it. */
#include "builder.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/klog.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* As syslog(2) numbers them. */
enum { SET_CONSOLE_LEVEL = 8, ALL_BUT_DEBUG = 7 };

char *strings_take(char **next) {
    char *string = *next;
    *next += strlen(string) + 1;
    return string;
}

char **strings_take_list(char **next, size_t count) {
    char **list = (char **)must_allocate(count + 2, sizeof *list) + 1;
    for (size_t i = 0; i < count; i++)
        list[i] = strings_take(next);
    return list;
}

static void read_job(struct job *job) {
    monitor_read(ABI_INPUT_JOB, 0, &job->header, sizeof job->header);
    char *next = must_allocate(job->header.strings_size, 1);
    monitor_read(ABI_INPUT_JOB, sizeof job->header, next, job->header.strings_size);
    job->directory = strings_take(&next);
    job->user = strings_take(&next);
    job->mount_points = strings_take_list(&next, job->header.platform.image_count);
    job->arguments = strings_take_list(&next, job->header.argument_count);
    job->environment = strings_take_list(&next, job->header.environment_count);
    if (job->header.flags & ABI_JOB_ACCOUNTS) {
        job->passwd_lines = strings_take(&next);
        job->group_lines = strings_take(&next);
    }
}

static int watch_children(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    MUST(sigprocmask(SIG_BLOCK, &signals, NULL));
    return (int)MUST(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
}

/* The command is made first, to have its pid, and waits at a gate while the helpers run. */
static pid_t start_command(const struct surroundings *own, struct streams *streams,
                           struct start_failure *failure, struct helpers **helpers) {
    bool has_plan = own->job.header.flags & ABI_JOB_PLAN;
    int gate = has_plan ? (int)MUST(eventfd(0, EFD_CLOEXEC)) : -1;
    bool is_builder = own->job.header.flags & ABI_JOB_NIX;
    pid_t command = is_builder ? builder_fork() : (pid_t)MUST(fork());
    if (command == 0) {
        if (has_plan)
            eventfd_read(gate, &(eventfd_t){0});
        if (is_builder)
            builder_become(&own->job, &own->user, streams, failure);
        command_become(&own->job, &own->user, streams, failure);
    }
    if (has_plan) {
        *helpers = helpers_run(&own->job, &own->user, streams);
        MUST(eventfd_write(gate, 1));
    }
    return command;
}

int main(void) {
    system_prepare();
    struct surroundings *own = inspect_surroundings();
    own->proc = (int)MUST(open("/proc", O_RDONLY | O_CLOEXEC));
    own->children = watch_children();
    struct start_failure *failure = command_share_failure();

    MUST(monitor_call(ABI_CALL_READY, (struct abi_request){0}));

    struct job *job = &own->job;
    read_job(job);
    MUST(ioctl(MONITOR_FD, ABI_IOCTL_PLATFORM, &job->header.platform));
    root_enter(job);
    accounts_add(job);
    own->user = user_resolve(job->user);
    bool is_builder = job->header.flags & ABI_JOB_NIX;
    struct streams streams = is_builder ? builder_prepare() : streams_open(job, &own->user);

    MUST(klogctl(SET_CONSOLE_LEVEL, NULL, ALL_BUT_DEBUG));
    struct helpers *helpers = NULL;
    pid_t command = start_command(own, &streams, failure, &helpers);

    /* As in a container, whatever the command leaves running ends with it. */
    int status = 0;
    for (pid_t pid; (pid = supervise(&streams, NO_DEADLINE, &status)) != command;) {
        if (helpers)
            helpers_note_exit(helpers, pid, status);
    }
    if (failure->message[0])
        monitor_not_started(WEXITSTATUS(status), "%s", failure->message);
    if (streams.terminal >= 0)
        streams_pump(&streams);
    if (is_builder && status == 0)
        builder_report_outputs();
    monitor_finish(status);
}

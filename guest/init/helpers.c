#include "helpers.h"

#include "command.h"
#include "guest/plan.h"
#include "job.h"
#include "monitor.h"
#include "streams.h"
#include "supervise.h"
#include "variation.h"
#include "waits.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SHORTEST_PAUSE_MS = 10,
    PAUSE_DIVISOR = 4, /* of the time waited so far */
    SETTLING_MS = 1000,
    READY_SECONDS = 120,
    MS_PER_SECOND = 1000,
    SHOWN_COMMAND = 300,
};

struct helpers {
    const struct init_state *init;
    struct streams *streams;
    struct start_failure *failure;
    char **commands[ABI_HELPER_KINDS];
    pid_t *services; /* one for each command of that kind, then 0 */
};

/* A root with no shell can still run a program with plain arguments. */
static char **arguments_for(char *command) {
    char **words = (char **)must_allocate(strlen(command) + 5, sizeof *words) + 1;
    if (access("/bin/sh", X_OK) == 0 || command[strcspn(command, "|&;<>()$`\\\"'*?\n")]) {
        words[0] = "/bin/sh";
        words[1] = "-c";
        words[2] = command;
        return words;
    }
    for (size_t i = 0; (words[i] = strtok(i ? NULL : command, " \t")); i++)
        continue;
    return words;
}

/* Standard output and input are the command's alone. */
static pid_t start(const struct helpers *helpers, char *command, bool shows_output) {
    pid_t pid = (pid_t)MUST(fork());
    if (pid)
        return pid;
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    int output = shows_output ? helpers->streams->job_ends[STDERR_FILENO] : nothing;
    struct streams streams = {{nothing, output, output}, .terminal = -1};
    struct guest_job job = helpers->init->job;
    job.arguments = arguments_for(command);
    command_become(&job, &helpers->init->user, &streams, helpers->failure);
}

static const char *describe(const struct helpers *helpers, int status) {
    static char text[MESSAGE_SIZE + sizeof "could not start: "];
    if (helpers->failure->message[0])
        snprintf(text, sizeof text, "could not start: %s", helpers->failure->message);
    else if (WIFSIGNALED(status))
        snprintf(text, sizeof text, "was killed by SIG%s", sigabbrev_np(WTERMSIG(status)) ?: "RT");
    else
        snprintf(text, sizeof text, "exited with status %d", WEXITSTATUS(status));
    return text;
}

static _Noreturn void give_up(const struct helpers *helpers, const char *option,
                              const char *command, const char *when, int status) {
    if (helpers->streams->terminal >= 0)
        streams_pump(helpers->streams);
    monitor_not_started(EXIT_CANNOT_RUN, "the command was not started: %s--%s '%.*s' %s", when,
                        option, SHOWN_COMMAND, command, describe(helpers, status));
}

/* A service that ends well has put itself in the background. */
static const char *failed_service(const struct helpers *helpers, pid_t pid, int status) {
    for (size_t i = 0; helpers->services[i]; i++) {
        if (helpers->services[i] == pid) {
            helpers->services[i] = -1;
            return status ? helpers->commands[ABI_HELPER_SERVICE][i] : NULL;
        }
    }
    return NULL;
}

/* Returns the wait status of `awaited`, or 0 at the deadline. */
static int await(const struct helpers *helpers, pid_t awaited, int64_t deadline_ms) {
    int status = 0;
    for (pid_t pid; (pid = supervise(helpers->init, helpers->streams, deadline_ms, &status));) {
        if (pid == awaited)
            return status;
        const char *service = failed_service(helpers, pid, status);
        if (service)
            give_up(helpers, "service", service, "", status);
    }
    return 0;
}

static bool job_is_busy(void) {
    for (struct abi_thread thread = {0}; waits_next_thread(&thread);) {
        if (thread.state == ABI_THREAD_RUNNABLE)
            return true;
    }
    return false;
}

/* Most services are ready by the time that they first wait for something. */
static void let_services_settle(const struct helpers *helpers) {
    int64_t end = supervise_now_ms() + SETTLING_MS;
    do
        await(helpers, 0, supervise_now_ms() + SHORTEST_PAUSE_MS);
    while (job_is_busy() && supervise_now_ms() < end);
}

/* Only the last try shows its output, as the others are expected to fail. */
static void wait_until_ready(const struct helpers *helpers, char *command) {
    for (int64_t first = supervise_now_ms();;) {
        int64_t waited = supervise_now_ms() - first;
        bool last = waited >= (int64_t)READY_SECONDS * MS_PER_SECOND;
        helpers->failure->message[0] = '\0';
        int status = await(helpers, start(helpers, command, last), NO_DEADLINE);
        if (status == 0)
            return;
        if (last)
            give_up(helpers, "ready", command, "after two minutes of tries, ", status);
        await(helpers, 0, supervise_now_ms() + SHORTEST_PAUSE_MS + waited / PAUSE_DIVISOR);
    }
}

static void prepare(const struct helpers *helpers) {
    for (char **setup = helpers->commands[ABI_HELPER_SETUP]; *setup; setup++) {
        int status = await(helpers, start(helpers, *setup, true), NO_DEADLINE);
        if (status)
            give_up(helpers, "setup", *setup, "", status);
    }
    for (size_t i = 0; helpers->commands[ABI_HELPER_SERVICE][i]; i++)
        helpers->services[i] = start(helpers, helpers->commands[ABI_HELPER_SERVICE][i], true);
    if (helpers->services[0])
        let_services_settle(helpers);
    for (char **ready = helpers->commands[ABI_HELPER_READY]; *ready; ready++)
        wait_until_ready(helpers, *ready);
    monitor_mark(ABI_MARK_PREPARED);
}

struct helpers *helpers_run(const struct init_state *init, struct streams *streams) {
    struct abi_plan plan;
    monitor_read(ABI_INPUT_PLAN, 0, &plan, sizeof plan);
    char *next = must_allocate(plan.strings_size + 1, 1);
    monitor_read(ABI_INPUT_PLAN, sizeof plan, next, plan.strings_size);

    struct helpers *helpers = must_allocate(1, sizeof *helpers);
    *helpers = (struct helpers){
        .init = init,
        .streams = streams,
        .failure = command_share_failure(),
        .services = must_allocate(plan.helper_counts[ABI_HELPER_SERVICE] + 1, sizeof(pid_t)),
    };
    for (size_t kind = 0; kind < ABI_HELPER_KINDS; kind++)
        helpers->commands[kind] = strings_take_list(&next, plan.helper_counts[kind]);
    if (plan.strings_size)
        prepare(helpers);
    variation_apply(&init->job, &plan.variation);
    return helpers;
}

void helpers_note_exit(const struct helpers *helpers, pid_t pid, int status) {
    const char *service = failed_service(helpers, pid, status);
    if (service)
        dprintf(helpers->streams->job_ends[STDERR_FILENO], "rewind: --service '%.*s' %s\n",
                SHOWN_COMMAND, service, describe(helpers, status));
}

/* PID 1 of the guest: mounts the root, starts the job and reports how it ended. */
#pragma once

#include "guest/plan.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define HOST_NAME "rewind"
#define HOST_ADDRESS "127.0.1.1"
#define HOST_ADDRESS_6 "fd00::1"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, MESSAGE_SIZE = 1024 };

/* The kernel copies a call's data into one block, and finds none larger when memory is short. */
enum { PIECE_SIZE = 32768 };

/* monitor.c. The device is always this descriptor. */
enum { MONITOR_FD = 3 };

void monitor_open(void);
long monitor_call(enum abi_call call, struct abi_request request);
/* Returns less than `size` only at the end of the input. */
size_t monitor_read(enum abi_input input, uint64_t offset, void *data, size_t size);
void monitor_mark(const char *text);
/* Each of these ends the run, after which init is left to serve an inspection. The last adds the
 * text for errno. */
_Noreturn void monitor_finish(int wait_status);
_Noreturn PRINTF_LIKE(1) void monitor_fail(const char *format,
                                           ...); /* as if it had exited with 1 */
_Noreturn PRINTF_LIKE(2) void monitor_not_started(int status, const char *format, ...);
_Noreturn PRINTF_LIKE(1) void monitor_broken(const char *format, ...);

/* For calls that fail only if the machine is broken. */
#define MUST(call) must((call), #call)
long must(long result, const char *call);
void *must_allocate(size_t count, size_t size);

/* main.c */
struct job {
    struct abi_job header;
    char *directory, *user;
    /* Each list ends in NULL, and has a spare place before its first string. */
    char **mount_points, **arguments, **environment;
    const char *passwd_lines, *group_lines; /* NULL unless there are some to add */
};

/* Return the next string, or the next `count` as a list like those above, and move *next on. */
char *strings_take(char **next);
char **strings_take_list(char **next, size_t count);

/* system.c: what is the same for every job. */
void system_prepare(void);

/* root.c */
void root_enter(const struct job *job);

/* accounts.c */
void accounts_add(const struct job *job);

/* user.c */
struct user {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    size_t group_count;
    const char *home;
};

struct user user_resolve(char *text);

/* streams.c */
struct streams {
    int job_ends[3];
    int terminal; /* the master, or -1 */
    int input;    /* where input is written, or -1 unless some is due */
    uint64_t input_offset;
    int end_marks; /* how many end-of-file characters the terminal is still owed */
    bool is_log;   /* the terminal is a Nix builder's */
};

struct streams streams_open(const struct job *job, const struct user *user);
void streams_open_pipe(int ends[2]);
void streams_open_terminal(struct streams *streams, const struct user *user);
/* From now on, input is written to the terminal. */
void streams_start_typing(struct streams *streams);
/* Moves whatever can be moved without blocking. */
void streams_pump(struct streams *streams);

/* command.c */
struct start_failure {
    char message[MESSAGE_SIZE]; /* empty unless the command could not be executed */
};

/* An empty one that init's children can write to. */
struct start_failure *command_share_failure(void);

/* Turns a child of init into the command, or fills in *failure and exits with 126 or 127. */
_Noreturn void command_become(const struct job *job, const struct user *user,
                              const struct streams *streams, struct start_failure *failure);

/* The first half of that, for any child of init: a session of its own with these streams. */
void command_attach(const struct streams *streams);
/* The second. Returns the exit status to give. `arguments` has a spare place before it. */
int command_execute(char **arguments, struct start_failure *failure);

/* supervise.c. Serves the streams and the monitor until a child ends, and returns its pid; or until
 * the deadline, and returns 0. */
enum { NO_DEADLINE = -1 };
pid_t supervise(struct streams *streams, int64_t deadline_ms, int *status);
int64_t supervise_now_ms(void);

/* helpers.c. Carries out the job's plan, or ends the run if a part of it fails. */
struct helpers;
struct helpers *helpers_run(const struct job *job, const struct user *user,
                            struct streams *streams);
/* For a child that ends while the command runs. */
void helpers_note_exit(const struct helpers *helpers, pid_t pid, int status);

/* variation.c */
void variation_apply(const struct job *job, const struct abi_variation *variation);

/* explain.c: says why execve() failed with `error`, and returns the exit status to give. */
int explain_exec(const char *path, int error, struct start_failure *failure);
/* Whether it is text with no #! line, which a shell would run itself. */
bool is_plain_script(const char *path);

/* waits.c: reports what each of the job's threads waits for. `proc` is a descriptor of /proc. */
void waits_report(int proc);
bool waits_next_thread(struct abi_thread *thread);
/* `index` counts the threads described so far, as only the first get the slower searches. */
void waits_describe(const struct abi_thread *thread, int index, int proc, FILE *out);

/* inspect.c. What an inspection starts from, which main() fills in as it becomes known. */
struct surroundings {
    int proc, children; /* /proc, and a signalfd for SIGCHLD */
    struct job job;
    struct user user;
};

struct surroundings *inspect_surroundings(void);
_Noreturn void inspect_serve(void);

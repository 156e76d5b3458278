/* Work that takes a while, and whose output comes through a descriptor: another `rewind` command,
 * or a slow question on a thread of its own. */
#pragma once

#include "serve/question.h"

#include <pthread.h>

struct job {
    int fd;       /* the caller closes it, once it has given its last byte or is no longer wanted */
    pid_t child;  /* or 0 for a question */
    int messages; /* the child's standard error, or -1 on a terminal */
    pthread_t thread;
    struct inquirer *inquirer;
};

/* `request` has "words" and, for a terminal, "rows" and "columns". Only commands that the app has a
 * use for are started. */
bool job_start_command(struct job *out, const json_t *request, struct error *err);
bool job_start_question(struct job *out, const struct question_kind *kind,
                        const struct store *store, const json_t *request, struct error *err);

void job_resize(const struct job *job, const json_t *request);
/* Asks it to end. */
void job_stop(const struct job *job);

/* After `fd` is closed. If the job has ended, or `wait` is set, this releases it and gives
 * {status, message}, which the caller owns. Otherwise it gives NULL. */
json_t *job_finish(struct job *job, bool wait);

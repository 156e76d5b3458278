/* Work that takes a while, and whose output comes through a descriptor: another `rewind` command,
 * or a slow question on a thread of its own. */
#pragma once

#include "serve/question.h"

#include <pthread.h>

struct app_operation {
    int fd;       /* the caller closes it, once it has given its last byte or is no longer wanted */
    pid_t child;  /* or 0 for a question */
    int messages; /* the child's standard error, or -1 on a terminal */
    pthread_t thread;
    struct question_thread *question;
};

/* `request` has "words" and, for a terminal, "rows" and "columns". Only commands that the app has a
 * use for are started. */
bool operation_start_command(struct app_operation *out, const json_t *request, struct error *err);
bool operation_start_question(struct app_operation *out, const struct question_kind *kind,
                              const struct store *store, const json_t *request, struct error *err);

void operation_resize(const struct app_operation *operation, const json_t *request);
/* Asks it to end. */
void operation_stop(const struct app_operation *operation);

/* After `fd` is closed. If the operation has ended, or `wait` is set, this releases it and gives
 * {status, message}, which the caller owns. Otherwise it gives NULL. */
json_t *operation_finish(struct app_operation *operation, bool wait);

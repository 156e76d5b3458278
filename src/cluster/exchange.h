/* A folder that the caller and the nodes of a cluster can all reach, and all that passes through
 * it. It lasts for one search. Each file appears whole or not at all, and only its owner can read
 * it. */
#pragma once

#include "base/json.h"
#include "run/record.h"
#include "run/stop.h"

/* The files that each task has. */
enum exchange_file {
    EXCHANGE_RESULT,
    EXCHANGE_PARTIAL_RESULT, /* of a task that was stopped */
    EXCHANGE_LOG,
};

/* Makes a new one in `parent`. The caller frees *folder, which is an absolute path. */
bool exchange_create(char **folder, const char *parent, struct error *err);
/* Removes it and frees its path. Accepts NULL. */
void exchange_destroy_at(char **folder);

/* The caller frees each of these paths. */
char *exchange_path(const char *folder, enum exchange_file file, const char *task);
char *exchange_task_path(const char *folder, enum exchange_file file, uint64_t task);
/* Of the script of the property with this index. */
char *exchange_script_path(const char *folder, size_t index);

/* Puts a run there, unless it is already. If `known` is not NULL, the other side has that run, and
 * its files are not sent again without need. `stop` may be NULL. */
bool exchange_send(const char *folder, const struct store *store, const struct run_record *run,
                   const struct run_record *known, struct stop *stop, struct error *err);
/* The same for a run that a task has stored. */
bool exchange_send_stored(const char *folder, const struct store *store, const struct digest *id,
                          const struct run_record *known, struct error *err);
/* A task does this last, after it has sent each run that the result names. */
bool exchange_put_result(const char *folder, uint64_t task, const json_t *result, bool is_partial,
                         struct error *err);

/* Adds the run with that id to the home as if it had been made there, with its root at
 * `root_name`. So unless that is empty, as an imported run's is, it may go on to read this
 * machine's own files. */
bool exchange_receive(const char *folder, const struct store *store, const char *id,
                      const char *root_name, struct error *err);

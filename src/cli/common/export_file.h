/* What `export` and `bugreport` share: their options, the file that they write, and the check for
 * secrets in it. */
#pragma once

#include "cli/options/arguments.h"
#include "cli/session.h"
#include "share/secrets.h"
#include "store/rwd.h"

extern const struct option_group export_options;

struct export_request {
    const char *path; /* "-" for standard output, or NULL for the command's default */
    bool replayable, allows_secrets, json;
};

struct export_request export_request_read(const struct arguments *arguments);

/* An existing file is replaced only by a complete one. A pipe, a device or standard output is
 * written to instead, once all of it is ready. A zeroed one is unused. */
struct export_file {
    char *path;
    int fd; /* an empty file to write to */
    bool is_stream;
    struct pending_file pending; /* unless it is a stream */
};

#define AUTO_EXPORT_FILE CLEANUP(export_file_free)

/* Starts to watch for Ctrl-C, so that nothing is
 * left behind. */
bool export_file_open(struct export_file *out, struct session *session,
                      const struct export_request *request, const char *default_path,
                      struct error *err);
/* Shows progress, and gives up at Ctrl-C. */
struct rwd_progress export_file_progress(struct session *session);
bool export_file_commit(struct export_file *file, uint64_t *size, struct error *err);
void export_file_free(struct export_file *file);

/* Words a failure to write as fits this file, and not the home. Returns false. */
bool export_file_explain(struct error *err);

/* Names the secrets, and fails if there are any, unless they are allowed. */
bool export_file_check_secrets(const struct secrets *secrets, const struct export_request *request,
                               struct error *err);
/* Tells the user what the file gives away. `subject` begins the sentence. */
void export_file_describe(const char *subject, const struct run_record *record, bool replayable);

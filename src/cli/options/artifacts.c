#include "cli/options/artifacts.h"

#include "base/file.h"
#include "cli/print.h"
#include "run/artifacts.h"
#include "run/seek.h"

#include <inttypes.h>
#include <unistd.h>

const struct option_group artifact_options = {
    "Copying files out (this does not change the run)",
    (const struct option[]){
        {"artifact", "GLOB",
         "At the end, whatever the outcome, copy out what matches. `**` is any number of "
         "directories. May be repeated.",
         0},
        {"out", "DIR", "Where they go: /tmp/a.log becomes DIR/tmp/a.log.", 0},
        {0},
    },
};

bool artifacts_prepare(const struct arguments *arguments, struct error *err) {
    const char *folder = arguments_value(arguments, "out");
    if (arguments_has(arguments, "artifact") != (folder != NULL))
        return error_set(err, "--artifact GLOB and --out DIR go together");
    size_t index = 0;
    for (const char *pattern; (pattern = arguments_next(arguments, "artifact", &index));)
        if (!*pattern)
            return error_set(err, "--artifact needs a pattern that is not empty");
    return !folder ||
           (file_make_directories(folder, err) &&
            (access(folder, W_OK | X_OK) == 0 || error_errno(err, "cannot write to %s", folder)));
}

static bool note_step(void *step, uint64_t index UNUSED, const struct event *event) {
    *(uint64_t *)step = event->step;
    return true;
}

/* A kernel that has panicked cannot answer, so go back to the last thing that the job did. */
static bool seek_before_panic(struct runner **out, const struct run_context *context,
                              const struct run_record *record, struct error *err) {
    AUTO_TRACE struct trace *trace = NULL;
    struct position position = {0};
    struct trace_query query = trace_query_kinds(~event_kind_bit(EVENT_CONSOLE));
    return record_open_trace(&trace, context->store, record, err) &&
           trace_visit(trace, query, note_step, &position.step, err) &&
           seek(out, context, record, position, err);
}

bool artifacts_collect(struct runner *runner, const struct run_record *record,
                       const struct arguments *arguments, struct error *err) {
    CLEANUP(string_list_free) struct string_list patterns = {0};
    size_t index = 0;
    for (const char *pattern; (pattern = arguments_next(arguments, "artifact", &index));)
        string_list_add(&patterns, pattern);
    if (patterns.count == 0)
        return true;

    struct artifacts artifacts = {.patterns = (const char *const *)patterns.items,
                                  .folder = arguments_value(arguments, "out")};
    AUTO_RUNNER struct runner *earlier = NULL;
    bool ok = (record->ending.outcome.kind != OUTCOME_PANIC ||
               seek_before_panic(&earlier, runner_context(runner), record, err)) &&
              artifacts_copy(&artifacts, runner_machine(earlier ? earlier : runner), err);
    for (size_t i = 0; i < artifacts.warnings.count; i++)
        print_note("%s", artifacts.warnings.items[i]);
    string_list_free(&artifacts.warnings);
    if (!ok)
        return error_wrap(err, "the run is kept, but its artifacts could not all be copied");
    print_note("copied %" PRIu64 " file%s to %s", artifacts.copied, plural(artifacts.copied),
               artifacts.folder);
    return true;
}

bool artifacts_collect_stored(struct session *session, const struct run_record *record,
                              const struct arguments *arguments, struct error *err) {
    AUTO_RUNNER struct runner *runner = NULL;
    return !arguments_has(arguments, "artifact") ||
           (seek_text(&runner, &session->context, record, "end", err) &&
            artifacts_collect(runner, record, arguments, err));
}

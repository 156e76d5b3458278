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
         .help = "When the run ends, copy the guest's files that match GLOB to --out, even if the "
                 "run failed. `**` matches any number of directories. May be repeated."},
        {"out", "DIR",
         .help = "Put the artifacts in DIR. For example, /tmp/a.log becomes DIR/tmp/a.log."},
        {0},
    },
};

bool artifact_request_read(struct artifact_request *out, const struct arguments *arguments,
                           struct error *err) {
    *out = (struct artifact_request){arguments_list(arguments, "artifact"),
                                     arguments_value(arguments, "out")};
    if ((out->patterns.count > 0) != (out->folder != NULL))
        return error_set(err, "--artifact GLOB and --out DIR go together: give both, or neither");
    for (size_t i = 0; i < out->patterns.count; i++)
        if (!*out->patterns.items[i])
            return error_set(err, "--artifact needs a pattern that is not empty");
    return true;
}

void artifact_request_free(struct artifact_request *request) {
    string_list_free(&request->patterns);
}

bool artifact_request_prepare(const struct artifact_request *request, struct error *err) {
    const char *folder = request->folder;
    return !folder ||
           (file_make_directories(folder, err) &&
            (access(folder, W_OK | X_OK) == 0 || error_errno(err, "cannot write to %s", folder)));
}

static bool note_step(void *step, uint64_t index UNUSED, const struct event *event) {
    *(uint64_t *)step = event->step;
    return true;
}

/* A kernel that has panicked cannot answer, so go back to the last thing that the command did. */
static bool seek_before_panic(struct runner **out, const struct run_context *context,
                              const struct run_record *record, struct error *err) {
    AUTO_TRACE struct trace *trace = NULL;
    struct position position = {0};
    struct trace_query query = trace_query_kinds(~event_kind_bit(EVENT_CONSOLE));
    return record_open_trace(&trace, context->store, record, err) &&
           trace_visit(trace, query, note_step, &position.step, err) &&
           seek(out, context, record, position, err);
}

bool artifact_request_collect(const struct artifact_request *request, struct runner *runner,
                              const struct run_record *record, struct error *err) {
    if (!request->folder)
        return true;
    struct artifacts artifacts = {.patterns = (const char *const *)request->patterns.items,
                                  .folder = request->folder};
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

bool artifact_request_collect_stored(const struct artifact_request *request,
                                     const struct run_context *context,
                                     const struct run_record *record, struct error *err) {
    AUTO_RUNNER struct runner *runner = NULL;
    return !request->folder || (seek_text(&runner, context, record, "end", err) &&
                                artifact_request_collect(request, runner, record, err));
}

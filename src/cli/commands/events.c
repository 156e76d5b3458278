#include "cli/commands/commands.h"
#include "cli/common/stored_run.h"
#include "cli/print.h"
#include "trace/describe.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_BYTES = 400 };

static bool print_event(void *context UNUSED, uint64_t index UNUSED, const struct event *event) {
    AUTO_BUFFER struct buffer text = {0};
    event_describe(&text, event, SHOWN_BYTES);
    printf("%8" PRIu64 " %5u/%-5u %s\n", event->step, event->pid, event->tid, (char *)text.data);
    return !ferror(stdout);
}

static bool add_kind(uint64_t *kinds, const char *name, struct error *err) {
    AUTO_BUFFER struct buffer known = {0};
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        if (strcmp(event_layout(kind)->name, name) == 0) {
            *kinds |= event_kind_bit(kind);
            return true;
        }
        buffer_format(&known, " %s", event_layout(kind)->name);
    }
    error_set(err, "there is no kind of event called '%s'", name);
    return error_hint(err, "the kinds are:%s", (const char *)known.data);
}

static bool read_kinds(uint64_t *kinds, const struct arguments *arguments, struct error *err) {
    size_t index = 0;
    *kinds = arguments_has(arguments, "kind") ? 0 : ~event_kind_bit(EVENT_INPUT);
    for (const char *list; (list = arguments_next(arguments, "kind", &index));) {
        AUTO_FREE char *copy = memory_copy_string(list);
        for (char *rest = copy; rest;)
            if (!add_kind(kinds, strsep(&rest, ","), err))
                return false;
    }
    return true;
}

static bool events_main(struct session *session, const struct arguments *arguments,
                        int *status UNUSED, struct error *err) {
    AUTO_RUN_REFERENCE struct run_reference run = {0};
    AUTO_RECORD struct run_record record = {0};
    AUTO_TRACE struct trace *trace = NULL;
    struct trace_query query = {0};
    if (!read_kinds(&query.kinds, arguments, err) || !run_reference_read(&run, arguments, err) ||
        !stored_run_load(&record, session, &run, "read", err) ||
        !record_open_trace(&trace, session->store, &record, err) ||

        !stored_run_choose_steps(&query, step_range_read(arguments), trace, &record, err))
        return false;
    return arguments_has(arguments, "json") ? print_json_events(trace, query, err)
                                            : trace_visit(trace, query, print_event, NULL, err);
}

static const struct option_group options = {
    "Options",
    (const struct option[]){

        {"kind", "KIND,...",
         .help =
             "List only these kinds of event, such as exec,exit,signal. The kind `input`, for the "
             "blocks read from the root and from standard input, is listed only if you name it."},
        OPTION_JSON,
        {0},
    },
};

const struct command events_command = {
    .name = "events",
    .summary = "List what a run did, step by step",
    .description = "Lists a run's events, each with its step and the pid/tid of the thread that "
                   "caused it. The kinds of event are output, exec, fork, exit, signal, create, "
                   "open, close, read, write, rename, unlink, switch, mark, hold, release, wait, "
                   "refusal, phase, built and console." STEP_HELP,
    .examples = "rewind events last --from 100 --to failure\n"
                "rewind events last --kind exec --json",
    .operand = &run_operand,
    .groups = {&options, &step_range_options},
    .main = events_main,
};

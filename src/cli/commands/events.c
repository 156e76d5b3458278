#include "cli/options/steps.h"
#include "cli/print.h"
#include "cli/session.h"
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

static bool choose_kinds(uint64_t *kinds, const struct arguments *arguments, struct error *err) {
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
    AUTO_RECORD struct run_record record;
    AUTO_TRACE struct trace *trace = NULL;
    struct trace_query query = {0};
    if (!session_load_run(session, arguments, "read", &record, err) ||
        !record_open_trace(&trace, session->store, &record, err) ||
        !choose_kinds(&query.kinds, arguments, err) ||
        !steps_choose(&query, arguments, trace, &record, err))
        return false;
    return arguments_has(arguments, "json") ? print_json_events(trace, query, err)
                                            : trace_visit(trace, query, print_event, NULL, err);
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"from", "STEP", "Start at this step: a number, N+I, end or failure.", 0},
        {"to", "STEP", "Stop after this step.", 0},
        {"kind", "KIND,...",
         "Only these kinds, such as exec,exit,signal. Blocks read from the root and standard input "
         "are listed only with `input`.",
         0},
        OPTION_JSON,
        {0},
    },
};

const struct command events_command = {
    .name = "events",
    .summary = "List what a run did, step by step",
    .description = "Lists a run's events, each with its step and pid/tid: output, exec, fork, "
                   "exit, signal, create, open, close, read, write, rename, unlink, switch, mark, "
                   "hold, release, "
                   "wait, refusal, phase, built and console.",
    .examples = "rewind events last --from 100 --to failure\n"
                "rewind events last --kind exec --json",
    .operands = OPERANDS_RUN,
    .groups = {&options},
    .main = events_main,
};

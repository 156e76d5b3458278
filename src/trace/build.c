#include "trace/build.h"

#include "trace/describe.h"

#include <stdlib.h>
#include <string.h>

#define PHASE_SUFFIX "Phase"

static char *take_part(const struct event *event, struct event_part *part) {
    return event_next_part(event, part) ? memory_format("%.*s", (int)part->size, part->data)
                                        : memory_copy_string("");
}

static bool note_event(void *context, uint64_t index UNUSED, const struct event *event) {
    struct build *build = context;
    struct event_part part = {0};
    char *name = take_part(event, &part);
    if (event->kind == EVENT_PHASE) {
        build->phases = memory_grow(build->phases, &build->phase_capacity, build->phase_count + 1,
                                    sizeof *build->phases);
        build->phases[build->phase_count++] =
            (struct build_phase){name, event->step, event->virtual_ns};
        return true;
    }
    char *path = take_part(event, &part);
    build->outputs = memory_grow(build->outputs, &build->output_capacity, build->output_count + 1,
                                 sizeof *build->outputs);
    build->outputs[build->output_count++] =
        (struct build_output){name, path, take_part(event, &part), event->values[0], event->step};
    return true;
}

bool build_read(struct build *out, struct trace *trace, struct error *err) {
    *out = (struct build){0};
    uint64_t kinds = event_kind_bit(EVENT_PHASE) | event_kind_bit(EVENT_BUILT);
    return trace_visit(trace, trace_query_kinds(kinds), note_event, out, err);
}

void build_free(struct build *build) {
    for (size_t i = 0; i < build->phase_count; i++)
        free(build->phases[i].name);
    for (size_t i = 0; i < build->output_count; i++) {
        free(build->outputs[i].name);
        free(build->outputs[i].path);
        free(build->outputs[i].nar_hash);
    }
    free(build->phases);
    free(build->outputs);
    *build = (struct build){0};
}

bool build_phase_is(const void *name, size_t size, const char *wanted) {
    size_t length = strlen(wanted);
    if (size == length + strlen(PHASE_SUFFIX) &&
        memcmp((const char *)name + length, PHASE_SUFFIX, size - length) == 0)
        size = length;
    return size == length && length > 0 && memcmp(name, wanted, length) == 0;
}

bool build_phase_runs_tests(const void *name, size_t size) {
    static const char ending[] = "check" PHASE_SUFFIX;
    size_t length = strlen(ending);
    return size >= length && strncasecmp((const char *)name + size - length, ending, length) == 0;
}

const struct build_phase *build_find_phase(const struct build *build, const char *wanted,
                                           struct error *err) {
    AUTO_BUFFER struct buffer known = {0};
    for (size_t i = 0; i < build->phase_count; i++) {
        const char *name = build->phases[i].name;
        if (build_phase_is(name, strlen(name), wanted))
            return &build->phases[i];
        buffer_format(&known, " %s", name);
    }
    error_set(err, "the run has no phase '%s'", wanted);
    if (known.size)
        error_hint(err, "its phases are:%s", (const char *)known.data);
    else
        error_hint(err,
                   "only a Nix builder has phases, and only if it announces them, as stdenv does");
    return NULL;
}

const struct build_output *build_find_output(const struct build *build, const char *name) {
    for (size_t i = 0; i < build->output_count; i++)
        if (strcmp(build->outputs[i].name, name) == 0)
            return &build->outputs[i];
    return NULL;
}

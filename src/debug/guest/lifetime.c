#include "debug/guest/lifetime.h"

#include "base/memory.h"
#include "base/u64_map.h"
#include "machine/machine.h"

struct reading {
    struct lifetime *out;
    uint32_t pid;
    enum cpu_model model;
    uint64_t time;
    struct u64_map loaded; /* by pid */
};

static bool note_event(void *context, uint64_t index UNUSED, const struct event *event) {
    struct reading *self = context;
    uint64_t time = moment_of(self->model, event->step, event->instructions);
    bool is_birth = event->kind == EVENT_FORK && event->values[0] != event->pid;
    uint64_t pid = is_birth ? event->values[0] : event->pid;
    bool begins = is_birth || event->kind == EVENT_EXEC;
    if (time > self->time) {
        if (begins && pid == self->pid)
            self->out->next_began = time;
        return !self->out->next_began;
    }
    if (begins) {
        uint64_t loaded = is_birth ? u64_map_get(&self->loaded, event->pid) : time;
        *u64_map_at(&self->loaded, pid) = loaded;
        if (pid == self->pid)
            *self->out = (struct lifetime){.began = time, .loaded = loaded};
    } else if (event->kind == EVENT_EXIT && event->values[1] && pid == self->pid) {
        self->out->ended = time;
    }
    return true;
}

bool lifetime_read(struct lifetime *out, struct trace *trace, enum cpu_model model, uint32_t pid,
                   uint64_t time, struct error *err) {
    struct reading reading = {out, pid, model, time, {0}};
    uint64_t kinds =
        event_kind_bit(EVENT_FORK) | event_kind_bit(EVENT_EXEC) | event_kind_bit(EVENT_EXIT);
    *out = (struct lifetime){0};
    bool ok = trace_visit(trace, trace_query_kinds(kinds), note_event, &reading, err);
    u64_map_free(&reading.loaded);
    return ok;
}

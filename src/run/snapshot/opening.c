#include "run/snapshot/opening.h"

#include "run/stop.h"
#include "trace/format.h"

enum { MAX_EVENT_BYTES = 64 << 20 };

struct collector {
    struct buffer *events;
    struct event previous;
};

static bool collect(void *context, const struct event *event, struct error *err UNUSED) {
    struct collector *collector = context;
    if (collector->events->size <= MAX_EVENT_BYTES)
        event_encode(collector->events, &collector->previous, event);
    collector->previous = *event;
    return true;
}

bool opening_make(struct opening *out, struct machine *machine, uint64_t instructions,
                  struct error *err) {
    *out = (struct opening){0};
    struct collector collector = {.events = &out->events};
    struct machine_result result;
    if (!machine_run(machine, &(struct machine_sink){collect, &collector}, instructions, &result,
                     err))
        return false;
    if (result.stop == MACHINE_CANCELLED)
        return stop_error(err);
    out->instructions = instructions;
    if (out->events.size <= MAX_EVENT_BYTES)
        machine_save(machine, &out->snapshot);
    else
        buffer_free(&out->events);
    return true;
}

bool opening_tell(const struct opening *opening, const struct machine_sink *sink,
                  struct error *err) {
    struct event event = {0};
    const uint8_t *at = opening->events.data;
    while (at && event_decode(&at, opening->events.data + opening->events.size, &event))
        if (!sink->event(sink->context, &event, err))
            return false;
    return true;
}

void opening_free(struct opening *opening) {
    buffer_free(&opening->snapshot);
    buffer_free(&opening->events);
    *opening = (struct opening){0};
}

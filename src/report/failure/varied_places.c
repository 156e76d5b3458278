#include "report/failure/varied_places.h"

enum { FIRST_CALL, LAST_CALL, FIRST_THREAD, LAST_THREAD };

struct varied_place {
    uint64_t index, thread, delay_ns;
};

static void keep_if_beyond(struct varied_place *kept, struct varied_place place, bool is_beyond) {
    if (kept->index == TRACE_NO_EVENT || is_beyond ||
        (place.thread == kept->thread && place.delay_ns > kept->delay_ns))
        *kept = place;
}

static bool take_event(void *context, uint64_t index, const struct event *event) {
    struct varied_place *places = context;
    struct varied_place place = {index, event->values[0], event->values[2]};
    if (event->values[1]) {
        keep_if_beyond(&places[FIRST_CALL], place, false);
        keep_if_beyond(&places[LAST_CALL], place, true);
    } else {
        keep_if_beyond(&places[FIRST_THREAD], place, place.thread < places[FIRST_THREAD].thread);
        keep_if_beyond(&places[LAST_THREAD], place, place.thread > places[LAST_THREAD].thread);
    }
    return true;
}

bool varied_places_find(uint64_t out[VARIED_PLACES], struct trace *trace, struct error *err) {
    struct varied_place places[VARIED_PLACES];
    for (size_t i = 0; i < VARIED_PLACES; i++)
        places[i] = (struct varied_place){.index = TRACE_NO_EVENT};
    if (!trace_visit(trace, trace_query_kinds(event_kind_bit(EVENT_VARIED)), take_event, places,
                     err))
        return false;
    for (size_t i = 0; i < VARIED_PLACES; i++)
        out[i] = i > 0 && places[i].index == places[i - 1].index ? TRACE_NO_EVENT : places[i].index;
    return true;
}

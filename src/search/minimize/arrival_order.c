#include "search/minimize/arrival_order.h"

#include "machine/hooks.h"

enum { MAX_STOPS = 1 << 18 };

struct passenger {
    struct itinerary *out;
    const struct holds *holds;
    const uint64_t *points;
    struct u64_map arrivals;
};

static void add_stop(struct passenger *self, uint32_t number, uint64_t address) {
    struct stop_on_way stop = {number - 1, address,
                               ++*u64_map_at(&self->arrivals, hash_number(number, address))};
    buffer_append(&self->out->stops, &stop, sizeof stop);
}

/* A pilot does not hear of an arrival that a decision holds. */
static void on_thread_change(void *context, enum thread_change change,
                             const struct followed_thread *thread) {
    struct passenger *self = context;
    size_t hold = BUFFER_COUNT(&self->out->held, size_t);
    size_t index = itinerary_length(self->out);
    if (change != THREAD_HELD || hold >= self->holds->count || index >= MAX_STOPS)
        return;
    buffer_append(&self->out->held, &index, sizeof index);
    add_stop(self, thread->number, self->holds->items[hold].address);
}

static bool arrive(void *context, struct engine *engine UNUSED,
                   const struct followed_thread *thread, size_t site,
                   struct decision *hold UNUSED) {
    struct passenger *self = context;
    if (itinerary_length(self->out) < MAX_STOPS)
        add_stop(self, thread->number, self->points[site]);
    return false;
}

bool itinerary_read(struct itinerary *out, const struct trial *trial, const struct holds *holds,
                    const struct buffer *points, const struct trial_rules *rules,
                    struct runner *runner, struct error *err) {
    struct passenger passenger = {out, holds, (const uint64_t *)points->data, {0}};
    struct scheduler_hook hook = {
        passenger.points, BUFFER_COUNT(points, uint64_t), on_thread_change, arrive, NULL,
        &passenger};
    AUTO_TRIAL struct trial again = {
        .timeout_ns = trial->timeout_ns, .wants_places = true, .passenger = &hook};
    itinerary_free(out);
    holds_add_all(&again.holds, holds->items, holds->count);
    bool ok = trial_run(&again, rules, runner, err);
    out->paths = again.clues.places.paths;
    again.clues.places.paths = (struct string_list){0};
    u64_map_free(&passenger.arrivals);
    return ok;
}

void itinerary_free(struct itinerary *itinerary) {
    string_list_free(&itinerary->paths);
    buffer_free(&itinerary->stops);
    buffer_free(&itinerary->held);
    *itinerary = (struct itinerary){0};
}

size_t itinerary_length(const struct itinerary *itinerary) {
    return BUFFER_COUNT(&itinerary->stops, struct stop_on_way);
}

size_t itinerary_place_of(const struct itinerary *itinerary, size_t hold) {
    return hold < BUFFER_COUNT(&itinerary->held, size_t)
               ? ((const size_t *)itinerary->held.data)[hold]
               : SIZE_MAX;
}

size_t itinerary_next(const struct itinerary *itinerary, size_t index) {
    const struct stop_on_way *stops = (const struct stop_on_way *)itinerary->stops.data;
    for (size_t i = index + 1; index != SIZE_MAX && i < itinerary_length(itinerary); i++)
        if (stops[i].thread == stops[index].thread)
            return i;
    return SIZE_MAX;
}

bool itinerary_move(const struct itinerary *itinerary, size_t index, struct decision *hold) {
    if (index >= itinerary_length(itinerary))
        return false;
    const struct stop_on_way *stop = (const struct stop_on_way *)itinerary->stops.data + index;
    if (!stop->address || stop->thread >= itinerary->paths.count)
        return false;
    hold->thread = itinerary->paths.items[stop->thread];
    hold->place = DECISION_AT_ADDRESS;
    hold->count = stop->arrival;
    hold->instructions = 0;
    hold->address = stop->address;
    return true;
}

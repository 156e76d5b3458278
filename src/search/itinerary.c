#include "search/itinerary.h"

#include "machine/pilot.h"

enum { MAX_STOPS = 1 << 18 };

struct passenger {
    struct itinerary *out;
    const struct holds *holds;
    const uint64_t *points;
    struct tally arrivals;
};

static void add_stop(struct passenger *self, uint32_t number, uint64_t address) {
    struct stop_on_way stop = {number - 1, address,
                               ++*tally_at(&self->arrivals, tally_key(number, address))};
    buffer_append(&self->out->stops, &stop, sizeof stop);
}

/* A pilot does not hear of an arrival that a decision holds. */
static void take_news(void *context, enum thread_news news, const struct followed_thread *thread) {
    struct passenger *self = context;
    size_t hold = self->out->held.size / sizeof(size_t);
    size_t index = itinerary_length(self->out);
    if (news != THREAD_HELD || hold >= self->holds->count || index >= MAX_STOPS)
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
    struct machine_pilot pilot = {
        passenger.points, points->size / sizeof(uint64_t), take_news, arrive, NULL, &passenger};
    AUTO_TRIAL struct trial again = {
        .timeout_ns = trial->timeout_ns, .wants_places = true, .passenger = &pilot};
    itinerary_free(out);
    holds_add_all(&again.holds, holds->items, holds->count);
    bool ok = trial_run(&again, rules, runner, err);
    out->paths = again.clues.places.paths;
    again.clues.places.paths = (struct string_list){0};
    tally_free(&passenger.arrivals);
    return ok;
}

void itinerary_free(struct itinerary *itinerary) {
    string_list_free(&itinerary->paths);
    buffer_free(&itinerary->stops);
    buffer_free(&itinerary->held);
    *itinerary = (struct itinerary){0};
}

size_t itinerary_length(const struct itinerary *itinerary) {
    return itinerary->stops.size / sizeof(struct stop_on_way);
}

size_t itinerary_place_of(const struct itinerary *itinerary, size_t hold) {
    return hold < itinerary->held.size / sizeof(size_t)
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

#include "search/minimize/arrival_order.h"

#include "machine/hooks.h"

enum { MAX_ARRIVALS = 1 << 18 };

struct order_recorder {
    struct arrival_order *out;
    const struct holds *holds;
    const uint64_t *points;
    struct u64_map counts;
};

static void add_arrival(struct order_recorder *self, uint32_t number, uint64_t address) {
    struct point_arrival arrival = {number - 1, address,
                                    ++*u64_map_at(&self->counts, hash_number(number, address))};
    buffer_append(&self->out->arrivals, &arrival, sizeof arrival);
}

/* The hook's arrive() is not called where a planned hold stops the thread, so that is recorded
 * here. */
static void on_thread_change(void *context, enum thread_change change,
                             const struct followed_thread *thread) {
    struct order_recorder *self = context;
    size_t hold = BUFFER_COUNT(&self->out->held, size_t);
    size_t index = arrival_order_length(self->out);
    if (change != THREAD_HELD || hold >= self->holds->count || index >= MAX_ARRIVALS)
        return;
    buffer_append(&self->out->held, &index, sizeof index);
    add_arrival(self, thread->number, self->holds->items[hold].address);
}

static bool arrive(void *context, struct engine *engine UNUSED,
                   const struct followed_thread *thread, size_t site,
                   struct decision *hold UNUSED) {
    struct order_recorder *self = context;
    if (arrival_order_length(self->out) < MAX_ARRIVALS)
        add_arrival(self, thread->number, self->points[site]);
    return false;
}

bool arrival_order_read(struct arrival_order *out, const struct trial *trial,
                        const struct holds *holds, const struct buffer *points,
                        const struct trial_rules *rules, struct runner *runner, struct error *err) {
    struct order_recorder recorder = {out, holds, (const uint64_t *)points->data, {0}};
    struct scheduler_hook hook = {
        recorder.points, BUFFER_COUNT(points, uint64_t), on_thread_change, arrive, NULL, &recorder};
    AUTO_TRIAL struct trial again = trial_repeat(trial);
    again.wants_places = true;
    again.passive_hook = &hook;
    arrival_order_free(out);
    holds_free(&again.perturbation.holds);
    holds_add_all(&again.perturbation.holds, holds->items, holds->count);
    bool ok = trial_run(&again, rules, runner, err);
    out->paths = again.analysis.places.paths;
    again.analysis.places.paths = (struct string_list){0};
    u64_map_free(&recorder.counts);
    return ok;
}

void arrival_order_free(struct arrival_order *order) {
    string_list_free(&order->paths);
    buffer_free(&order->arrivals);
    buffer_free(&order->held);
    *order = (struct arrival_order){0};
}

size_t arrival_order_length(const struct arrival_order *order) {
    return BUFFER_COUNT(&order->arrivals, struct point_arrival);
}

size_t arrival_order_index_of(const struct arrival_order *order, size_t hold) {
    return hold < BUFFER_COUNT(&order->held, size_t) ? ((const size_t *)order->held.data)[hold]
                                                     : SIZE_MAX;
}

size_t arrival_order_next(const struct arrival_order *order, size_t index) {
    const struct point_arrival *arrivals = (const struct point_arrival *)order->arrivals.data;
    for (size_t i = index + 1; index != SIZE_MAX && i < arrival_order_length(order); i++)
        if (arrivals[i].thread == arrivals[index].thread)
            return i;
    return SIZE_MAX;
}

bool arrival_order_move(const struct arrival_order *order, size_t index, struct decision *hold) {
    if (index >= arrival_order_length(order))
        return false;
    const struct point_arrival *arrival =
        (const struct point_arrival *)order->arrivals.data + index;
    if (!arrival->address || arrival->thread >= order->paths.count)
        return false;
    hold->thread = order->paths.items[arrival->thread];
    hold->place = DECISION_AT_ADDRESS;
    hold->count = arrival->count;
    hold->instructions = 0;
    hold->address = arrival->address;
    return true;
}

#include "search/strategy/hold_bounds.h"

#define LONGEST_HOLD_NS (5 * NS_PER_SECOND)

static uint64_t busy_ns(const struct run_record *run) {
    const struct run_ending *ending = &run->ending;
    uint64_t working =
        time_model_elapsed(run->spec.time_model, ending->instructions, ending->steps);
    return working < ending->virtual_ns ? working : ending->virtual_ns;
}

uint64_t pace_longest_hold(const struct run_record *unperturbed) {
    uint64_t enough = busy_ns(unperturbed) + NS_PER_MS;
    return enough < LONGEST_HOLD_NS ? enough : LONGEST_HOLD_NS;
}

/* A wait with a timeout shows only as idleness, but a sleep may pass while others work. */
uint64_t pace_longest_sleep(const struct run_record *unperturbed, bool has_sleeps) {
    return unperturbed->ending.virtual_ns - (has_sleeps ? 0 : busy_ns(unperturbed));
}

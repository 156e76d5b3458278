#include "machine/probes.h"

#include "machine/internal.h"

void machine_set_breakpoints(struct machine *machine, const uint64_t *addresses, size_t count) {
    buffer_truncate(&machine->arrivals.probes, 0);
    buffer_append(&machine->arrivals.probes, addresses, count * sizeof *addresses);
    machine->arrivals.stale = true;
}

void machine_set_watches(struct machine *machine, const struct engine_watch *watches,
                         size_t count) {
    machine->watches_clocks = false;
    engine_set_watches(machine->engine, watches, count);
}

struct engine_watch_hit machine_watch_hit(const struct machine *machine) {
    return engine_watch_hit(machine->engine);
}

/* A debugger's breakpoints and watches on a machine, as engine/probes.h defines them. With any set,
 * machine_run() may stop with MACHINE_AT_BREAKPOINT or MACHINE_AT_WATCH, and can then go on. */
#pragma once

#include "engine/probes.h"
#include "machine/machine.h"

void machine_set_breakpoints(struct machine *machine, const uint64_t *addresses, size_t count);
void machine_set_watches(struct machine *machine, const struct engine_watch *watches, size_t count);
struct engine_watch_hit machine_watch_hit(const struct machine *machine);

/* Lists the host's files that a machine's guest has used. */
#pragma once

#include "input/host/view.h"
#include "machine/machine.h"

/* Gives the inventory of what the guest has asked its job's view since boot. Snapshots carry those
 * questions, so it is the same however the machine came to be where it is. */
bool machine_take_inventory(struct machine *machine, struct buffer *out, struct error *err);

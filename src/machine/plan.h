/* What a guest can vary. A stored run brings the kernel of its own release. */
#pragma once

#include "machine/machine.h"

/* Fails for a booted guest whose --io makes up results that Linux would not give. Such a run
 * replays, but a search that failed there could not be believed. */
bool plan_check_io(const struct machine *machine, struct error *err);

/* Runs a shell or a command beside the frozen job, and carries its streams to and from the host. */
#pragma once

#include "inspect_view.h"

/* Returns the wait status. */
int inspect_shell(const struct inspection *inspection, const struct view *view);

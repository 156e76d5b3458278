/* Answers the monitor's one question about a frozen job. */
#pragma once

#include "state.h"

_Noreturn void inspect_serve(const struct init_state *init);

/* A builder begins a phase by logging a line: @nix {"action": "setPhase", "phase": "NAME"} */
#pragma once

#include <stddef.h>

/* Sends output on, and marks each phase that begins in it. */
void builder_log(const char *data, size_t size);

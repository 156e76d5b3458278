/* Man pages, written from the same tables as `--help`. */
#pragma once

#include "cli/command.h"

#include <stdio.h>

/* rewind(1), and rewind-NAME(1). */
void manual_print_overview(const struct command *const *commands, size_t count, FILE *out);
void manual_print_command(const struct command *command, FILE *out);

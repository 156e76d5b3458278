/* The commands that bring a failure back. */
#pragma once

#include "cli/options/arguments.h"
#include "run/record.h"

/* Appends a section of the report. `arguments` are those of the search. */
void check_repeat(struct buffer *out, const struct run_record *failing,
                  const struct run_record *unperturbed, const struct arguments *arguments);

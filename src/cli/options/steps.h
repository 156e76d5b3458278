/* --from and --to, for commands that read a part of a trace. */
#pragma once

#include "cli/options/arguments.h"
#include "run/record.h"

/* Sets the query's steps, and leaves its kinds. */
bool steps_choose(struct trace_query *query, const struct arguments *arguments, struct trace *trace,
                  const struct run_record *record, struct error *err);

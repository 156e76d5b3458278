/* The end of what a run printed. */
#pragma once

#include "base/text.h"
#include "trace/reader.h"

/* Adds the last few lines, made safe to print. */
bool output_last_lines(struct string_list *out, struct trace *trace, struct error *err);

/* The debug information of the guest's kernel, which is large and so is installed separately. */
#pragma once

#include "run/record.h"

/* The file that came with this program, or else NULL. The caller frees it. */
char *kernel_symbols_find(void);

/* For a run whose kernel's symbols were not found: says how to get them. Returns false. */
bool kernel_symbols_explain(const struct run_record *record, struct error *err);

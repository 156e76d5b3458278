/* The guest's files that are installed beside this program: its kernel, init, BusyBox and the
 * kernel's debug information. */
#pragma once

#include "base/file.h"
#include "run/record.h"

/* `name` is "kernel", "init" or "busybox". The caller frees *path in any case. */
bool guest_files_find(const char *name, char **path, struct error *err);
bool guest_files_map(const char *name, struct mapped_file *out, struct error *err);
/* Leaves *out empty if there is no BusyBox, which a root with its own programs does not need. */
void guest_files_map_toolbox(struct mapped_file *out);

/* Stores the kernel and init, and names them in the spec. */
bool guest_files_store(struct run_spec *spec, const struct store *store, struct error *err);

/* The kernel's debug file is large, so it is installed separately. Returns NULL if it is not. The
 * caller frees the path. */
char *guest_files_find_symbols(void);
/* For a run whose kernel's symbols were not found: says how to get them. Returns false. */
bool guest_files_explain_symbols(const struct run_record *record, struct error *err);

/* The batch script that each task of `check --on slurm` runs. */
#pragma once

#include "cli/check_search.h"

/* Writes it to the exchange, with the scripts of the properties. The caller frees *path. */
bool slurm_script_write(char **path, const char *folder, size_t shards, const struct check *check,
                        const struct arguments *arguments, struct error *err);

/* The report of `check` for programs. */
#pragma once

#include "cli/dossier.h"

#include <jansson.h>

json_t *check_json(const struct dossier *dossier, bool stacks);

/* --artifact and --out, for commands that execute a run. */
#pragma once

#include "cli/session.h"

extern const struct option_group artifact_options;

/* Before the run: checks the options, and makes the folder. */
bool artifacts_prepare(const struct arguments *arguments, struct error *err);

/* After it. `runner` has just executed `record`, and is used up. */
bool artifacts_collect(struct runner *runner, const struct run_record *record,
                       const struct arguments *arguments, struct error *err);

/* The same for a stored run, which is executed again only if files are asked for. */
bool artifacts_collect_stored(struct session *session, const struct run_record *record,
                              const struct arguments *arguments, struct error *err);

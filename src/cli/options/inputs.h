/* The options that make a run's spec. */
#pragma once

#include "cli/session.h"

extern const struct option_group input_options;

/* Change what the options mention, and nothing else. The second stores the root and standard
 * input, which can take a while, so it comes after the first has found nothing wrong. */
bool inputs_apply_settings(struct run_spec *spec, const struct arguments *arguments,
                           struct error *err);
bool inputs_apply_files(struct run_spec *spec, struct session *session,
                        const struct arguments *arguments, struct error *err);

/* Stores the kernel and init that came with this program, and names them in the spec. */
bool inputs_store_guest(struct run_spec *spec, const struct store *store, struct error *err);

/* Opens the store and makes the spec of a new run. The caller releases *out in any case. */
bool inputs_make_spec(struct run_spec *out, struct session *session,
                      const struct arguments *arguments, struct error *err);

bool inputs_parse_engine(const char *name, bool *is_kvm, struct error *err);

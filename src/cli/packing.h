/* Makes images of what --root and --mount name. */
#pragma once

#include "cli/session.h"
#include "input/root.h"

/* Shows progress, and claims the image so that `gc` leaves it. The caller owns *out. */
bool packing_make_image(struct root_image *out, struct session *session,
                        const struct root_source *source, struct error *err);

/* The same around any other way of making an image. */
struct root_progress packing_begin(struct session *session);
void packing_end(struct session *session, const struct root_image *image);

/* Finds what is wrong with the text of each --mount, which is quick. */
bool packing_check_mounts(const struct arguments *arguments, struct error *err);
bool packing_apply_mounts(struct run_spec *spec, struct session *session,
                          const struct arguments *arguments, struct error *err);

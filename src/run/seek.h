/* A recorded run's machine as it was at any position. */
#pragma once

#include "run/position.h"
#include "run/runner.h"

/* Gives a runner whose machine has its job and is at `position`: paused there, or ended if that is
 * the run's end. Whatever is then done to the machine leaves the run as it was. Refuses a position
 * beyond the end. The caller releases *out with runner_destroy(), even after a failure. */
bool seek(struct runner **out, const struct run_context *context, const struct run_record *record,
          struct position position, struct error *err);

/* The same for looking inside, at a STEP as people write it: see position_parse(). */
bool seek_text(struct runner **out, const struct run_context *context,
               const struct run_record *record, const char *step, struct error *err);

/* As seek(), but the run is then on the engine that recorded it, so that the rest can be recorded.
 */
bool seek_to_continue(struct runner **out, const struct run_context *context,
                      const struct run_record *record, struct position position, struct error *err);

/* A value that the translator got otherwise than the real CPU shows only when an event depends on
 * it. So for such a run this goes on for a while from `position`, and warns if an event differs. */
void seek_look_ahead(const struct run_context *context, const struct run_record *record,
                     struct position position);

#include "cli/options/steps.h"

#include "run/position.h"

#include <inttypes.h>

bool steps_choose(struct trace_query *query, const struct arguments *arguments, struct trace *trace,
                  const struct run_record *record, struct error *err) {
    const char *from_text = arguments_value(arguments, "from");
    const char *to_text = arguments_value(arguments, "to");
    struct position from = {0};
    struct position to = {.step = UINT64_MAX};
    if ((from_text && !position_parse(&from, from_text, trace, record, err)) ||
        (to_text && !position_parse(&to, to_text, trace, record, err)))
        return false;
    if (from.step > record->ending.steps)
        return error_set(err, "--from %s is after the run's end, at step %" PRIu64, from_text,
                         record->ending.steps);
    if (from.step > to.step)
        return error_set(err, "--from %s is after --to %s", from_text, to_text);
    query->from_step = from.step + (from.instructions > 0);
    query->to_step = to.step;
    return true;
}

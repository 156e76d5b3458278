#include "run/fork.h"

#include "run/seek.h"

bool fork_make(struct recording *out, const struct run_context *context,
               const struct run_record *parent, struct position position,
               const struct fork_point *change, struct error *err) {
    struct run_context frugal = *context;
    frugal.keyframe_interval_ns = 0;
    frugal.root_name = parent->root_name;
    AUTO_RUNNER struct runner *runner = NULL;
    AUTO_TRACE struct trace *history = NULL;
    *out = (struct recording){0};
    if (!position_check_fork(position, &parent->spec, err) ||
        !seek_to_continue(&runner, &frugal, parent, position, err) ||
        !record_open_trace(&history, context->store, parent, err))
        return false;

    /* One moment has many spellings, as N+I may pass later steps, but must give one id. */
    struct machine_position at = machine_position(runner_machine(runner));
    struct fork_point point = *change;
    point.step = at.step;
    point.after_step = at.after_step;
    point.instructions = at.instructions;
    AUTO_SPEC struct run_spec spec;
    spec_copy(&spec, &parent->spec);
    forks_add(&spec.forks, &point);
    return recording_branch(out, runner, &(struct run_request){.spec = &spec}, history, err);
}

#include "run/seek.h"

#include "run/playback.h"

#include <errno.h>
#include <inttypes.h>

/* Between keyframes that exist, more are taken only if the way turns out to be this long. */
enum { INTERVALS_IN_A_GAP = 8 };

enum { LOOK_AHEAD_INSTRUCTIONS = 500000000, LOOK_AHEAD_SLICE = 1 << 22 };

/* Damaged keyframes cost only time. */
static bool jump_near(struct playback *playback, struct position position,
                      const struct keyframe **from, struct error *err) {
    const struct run_context *context = runner_context(playback->runner);
    if (playback_load_keyframes(playback, err)) {
        *from = playback_keyframe_before(playback, position);
        if (!*from)
            return playback_jump(playback, NULL, err);
        if (playback_jump(playback, *from, err))
            return true;
    }
    *from = NULL;
    struct error damage = *err;
    if (!playback_jump(playback, NULL, err))
        return false;
    playback_drop_keyframes(playback);
    error_hint(&damage, "only keyframes are lost, so the run is executed from its start instead");
    if (context->warn)
        context->warn(&damage);
    return true;
}

bool seek_to_continue(struct runner **out, const struct run_context *context,
                      const struct run_record *record, struct position position,
                      struct error *err) {
    AUTO_PLAYBACK struct playback playback;
    const struct keyframe *from = NULL;
    if (!playback_open(&playback, context, record, err) ||
        !jump_near(&playback, position, &from, err))
        return false;

    /* Where there are no keyframes yet, some are kept for the next time, even after Ctrl-C. */
    const struct keyframes *known = &playback.keyframes;
    AUTO_KEYFRAMER struct keyframer *keyframer =
        keyframer_create(context->store, context->keyframe_interval_ns);
    if (keyframer && known->count > 0 && from != &known->items[known->count - 1])
        keyframer_delay(keyframer, INTERVALS_IN_A_GAP);
    if (keyframer && from)
        keyframer_build_on(keyframer, runner_machine(playback.runner));
    bool reached = playback_reach(&playback, position, keyframer, err);
    if (playback.difference.what)
        return playback_explain(&playback, playback.difference.step, err);
    if (keyframer && (reached || err->code == ECANCELED)) {
        keyframer_stop(keyframer, runner_machine(playback.runner));
        keyframer_keep(keyframer, &record->id, true);
    }
    if (!reached)
        return false;
    *out = playback.runner;
    playback.runner = NULL;
    return true;
}

bool seek(struct runner **out, const struct run_context *context, const struct run_record *record,
          struct position position, struct error *err) {
    struct run_context looking = *context;
    looking.translate = true;
    return seek_to_continue(out, &looking, record, position, err);
}

static bool play_on(struct playback *playback, struct error *err) {
    struct machine *machine = runner_machine(playback->runner);
    uint64_t end = engine_counts(machine_engine(machine)).instructions + LOOK_AHEAD_INSTRUCTIONS;
    while (playback->result.stop == MACHINE_PAUSED && !playback->difference.what &&
           engine_counts(machine_engine(machine)).instructions < end) {
        struct run_limit limit = {ENGINE_NO_LIMIT,
                                  machine_position(machine).moment + LOOK_AHEAD_SLICE};
        if (!playback_run(playback, limit, NULL, err))
            return false;
    }
    return true;
}

/* Whatever fails here has failed, or will, for the caller too. */
void seek_look_ahead(const struct run_context *context, const struct run_record *record,
                     struct position position) {
    struct run_context looking = *context;
    AUTO_PLAYBACK struct playback playback = {0};
    const struct keyframe *from = NULL;
    struct error doubt;
    looking.translate = looking.briefly = true;
    if (spec_capabilities(&record->spec).hides_host_cpu || !context->warn ||
        !playback_open(&playback, &looking, record, &doubt) ||
        !jump_near(&playback, position, &from, &doubt) ||
        !playback_reach(&playback, position, NULL, &doubt) || playback.difference.what ||
        !play_on(&playback, &doubt) || !playback.difference.what)
        return;
    playback_explain(&playback, playback.difference.step, &doubt);
    error_wrap(&doubt, "what is shown may already be wrong");
    context->warn(&doubt);
}

bool seek_text(struct runner **out, const struct run_context *context,
               const struct run_record *record, const char *step, struct error *err) {
    struct run_context looking = *context;
    struct position position;
    looking.briefly = true;
    if (!position_resolve(&position, step, context->store, record, err) ||
        !seek(out, &looking, record, position, err))
        return false;
    seek_look_ahead(context, record, position);
    return true;
}

#include "run/playback.h"

#include "input/host/contents.h"
#include "input/root.h"
#include "run/needs.h"
#include "store/claim.h"
#include "store/names.h"

#include <inttypes.h>

bool playback_open(struct playback *out, const struct run_context *context,
                   const struct run_record *record, struct error *err) {
    struct run_context as_recorded = *context;
    as_recorded.deadlock_finder = NULL;
    *out = (struct playback){.record = record};
    return needs_check(context->store, record, err) &&
           record_check_spec(record, &record->spec, err) &&
           runner_open(&out->runner, &as_recorded, &record->spec, err) &&
           record_open_trace(&out->trace, context->store, record, err);
}

void playback_close(struct playback *playback) {
    runner_destroy(playback->runner);
    trace_close(playback->trace);
    keyframes_free(&playback->keyframes);
    difference_free(&playback->difference);
    *playback = (struct playback){0};
}

static const struct store *store_of(const struct playback *playback) {
    return runner_context(playback->runner)->store;
}

/* Those between steps were taken while emulating, and only the translator can go on from them. */
static void keep_those_at_steps(struct keyframes *list) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].after_step == 0)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

bool playback_load_keyframes(struct playback *playback, struct error *err) {
    const struct run_record *record = playback->record;
    store_claim(store_of(playback), CLAIM_PAGES, NULL);
    for (size_t points = 0; points <= record->spec.forks.count; points++) {
        struct digest id = spec_ancestor_id(&record->fields, points);
        if (!keyframes_load(&playback->keyframes, store_of(playback), &id,
                            forks_shared(&record->spec.forks, points), err))
            return false;
    }
    if (!engine_capabilities(machine_engine_kind(runner_machine(playback->runner)))
             .counts_instructions)
        keep_those_at_steps(&playback->keyframes);
    return true;
}

void playback_drop_keyframes(struct playback *playback) {
    for (size_t points = 0; points <= playback->record->spec.forks.count; points++) {
        struct digest id = spec_ancestor_id(&playback->record->fields, points);
        keyframes_drop(store_of(playback), &id);
    }
    keyframes_free(&playback->keyframes);
}

const struct keyframe *playback_keyframe_before(const struct playback *playback,
                                                struct position position) {
    return keyframes_find(&playback->keyframes, position.step, position.instructions);
}

static bool note_index(void *found, uint64_t index, const struct event *event UNUSED) {
    *(uint64_t *)found = index;
    return false;
}

bool playback_jump(struct playback *playback, const struct keyframe *keyframe, struct error *err) {
    const struct run_spec *spec = &playback->record->spec;
    struct trace_query later = {keyframe ? keyframe->step + 1 : 0, UINT64_MAX, TRACE_ALL_KINDS};
    playback->next_event = trace_length(playback->trace);
    playback->result = (struct machine_result){.stop = MACHINE_PAUSED};
    difference_free(&playback->difference);
    return trace_visit(playback->trace, later, note_index, &playback->next_event, err) &&
           (keyframe ? runner_load(playback->runner, spec, keyframe, err)
                     : runner_rewind(playback->runner, &(struct run_request){.spec = spec}, err));
}

/* `replayed` is NULL at the end of the run. Fails at a difference, to stop the machine. */
static bool compare_event(void *context, const struct event *replayed, struct error *err) {
    struct playback *playback = context;
    const struct event *recorded = NULL;
    if (playback->next_event < trace_length(playback->trace) &&
        !trace_get(playback->trace, playback->next_event, &recorded, err))
        return false;
    if (!recorded && !replayed)
        return true;
    if (recorded && replayed && event_equal(recorded, replayed)) {
        playback->next_event++;
        return true;
    }
    difference_of_events(&playback->difference, recorded, replayed);
    return error_set(err, "the replay differs");
}

bool playback_run(struct playback *playback, struct run_limit limit, struct keyframer *keyframer,
                  struct error *err) {
    struct run_request request = {
        .spec = &playback->record->spec, .sink = {compare_event, playback}, .keyframer = keyframer};
    if (playback->difference.what)
        return true;
    bool ok = runner_advance(playback->runner, &request, limit, &playback->result, err) &&
              (playback->result.stop != MACHINE_ENDED || compare_event(playback, NULL, err));
    return ok || playback->difference.what;
}

static bool beyond_end(const struct playback *playback, struct position position,
                       struct error *err) {
    const struct run_ending *ending = &playback->record->ending;
    if (position.step > ending->steps)
        return error_set(err, "there is no step %" PRIu64 ": the run ends at step %" PRIu64,
                         position.step, ending->steps);
    return error_set(err, "there is no step %" PRIu64 "+%" PRIu64 ": the run ends before that",
                     position.step, position.instructions);
}

bool playback_reach(struct playback *playback, struct position position,
                    struct keyframer *keyframer, struct error *err) {
    const struct run_ending *ending = &playback->record->ending;
    if (position.step > ending->steps)
        return beyond_end(playback, position, err);
    if (!playback_run(playback, (struct run_limit){position.step, ENGINE_NO_LIMIT}, keyframer, err))
        return false;
    if (playback->difference.what)
        return true;
    struct machine_position at = machine_position(runner_machine(playback->runner));
    uint64_t at_step = at.moment - at.after_step;
    if (position.instructions > record_last_moment(playback->record) - at_step)
        return beyond_end(playback, position, err);
    return playback_run(playback,
                        (struct run_limit){ENGINE_NO_LIMIT, at_step + position.instructions},
                        keyframer, err);
}

bool playback_check_root(const struct playback *playback, struct error *err) {
    struct needs needs = needs_of(playback->record, true);
    for (size_t i = 0; i < needs.count; i++) {
        AUTO_ROOT_IMAGE struct root_image image = {0};
        if (needs.items[i].kind == NEED_INVENTORY &&
            !contents_check_all(store_of(playback), &needs.items[i].digest, true, err))
            return false;
        if (needs.items[i].kind == NEED_IMAGE &&
            (!root_find(&image, store_home(store_of(playback)), &needs.items[i].digest, err) ||
             !root_verify(&image, err)))
            return false;
    }
    return true;
}

bool playback_explain(const struct playback *playback, uint64_t step, struct error *err) {
    char id[DIGEST_HEX_SIZE];
    names_shorten(&playback->record->id, id);
    if (!playback_check_root(playback, err))
        return false;
    if (runner_is_emulating(playback->runner)) {
        error_set(err,
                  "the translator cannot follow this run, which was recorded with KVM: the events "
                  "differ at step %" PRIu64,
                  step);
        return error_hint(
            err, PLAYBACK_EMULATION_CAUSE "\n`rewind replay %s --translate` shows the difference",
            id);
    }
    error_set(err, "the run does not repeat: it differs from its record at step %" PRIu64, step);
    return error_hint(err, "`rewind replay %s%s` shows the difference", id,
                      spec_capabilities(&playback->record->spec).counts_instructions ? " --bisect"
                                                                                     : "");
}

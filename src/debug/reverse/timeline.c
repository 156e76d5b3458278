#include "debug/reverse/timeline.h"

#include "debug/reverse/timeline_internal.h"
#include "machine/probes.h"
#include "run/seek.h"
#include "run/snapshot/keyframe.h"

#include <inttypes.h>
#include <stdlib.h>

/* In instructions. */
enum {
    SLICE = 1 << 22,    /* between looks at the clock and for an interruption */
    NEAR = 1 << 17,     /* running this far costs less than a checkpoint */
    LONG_GAP = 1 << 30, /* this far from the last keyframe, it is worth storing more */
};

enum {
    MANY_HITS = 256,  /* hits after which a search for the last one leaps ahead */
    APPROACH = 16,    /* each checkpoint is this many times nearer to the goal than the last */
    RUN_PER_TAKE = 8, /* on a long way, how much more time goes to running than to checkpoints */
};

#define CHECKPOINT_INTERVAL_NS (100 * NS_PER_MS)

static const struct timeline_search nothing;

static struct machine *machine_of(const struct timeline *timeline) {
    return runner_machine(timeline->playback.runner);
}

struct runner *timeline_runner(struct timeline *timeline) {
    return timeline->playback.runner;
}

const struct run_spec *timeline_spec(const struct timeline *timeline) {
    return &timeline->playback.record->spec;
}

uint64_t timeline_now(const struct timeline *timeline) {
    return machine_position(machine_of(timeline)).moment;
}

struct position timeline_position(const struct timeline *timeline) {
    struct machine_position at = machine_position(machine_of(timeline));
    return (struct position){at.step, at.after_step};
}

void timeline_take_checkpoint(struct timeline *timeline) {
    uint64_t start = units_host_ns();
    checkpoints_take(&timeline->checkpoints, machine_of(timeline), timeline->playback.next_event,
                     timeline->altered);
    timeline->take_ns = units_host_ns() - start;
    timeline->unsaved = false;
}

struct timeline_base timeline_find_base(struct timeline *timeline, uint64_t time) {
    if (timeline->unsaved)
        timeline_take_checkpoint(timeline);
    const struct keyframes *keyframes = &timeline->playback.keyframes;
    const struct checkpoint *checkpoint =
        checkpoints_find(&timeline->checkpoints, time, timeline->altered);
    struct timeline_base base = {checkpoint ? checkpoint->time : 0, checkpoint, NULL};
    for (size_t i = timeline->altered ? 0 : keyframes->count; i-- > 0;) {
        const struct keyframe *keyframe = &keyframes->items[i];
        if (keyframe->moment <= time)
            return keyframe->moment > base.time
                       ? (struct timeline_base){keyframe->moment, NULL, keyframe}
                       : base;
    }
    return base;
}

/* Damaged keyframes cost only time. */
static bool do_without_keyframes(struct timeline *timeline, struct error *err) {
    const struct run_context *context = runner_context(timeline->playback.runner);
    struct error damage = *err;
    if (!playback_jump(&timeline->playback, NULL, err))
        return false;
    playback_drop_keyframes(&timeline->playback);
    checkpoints_free(&timeline->checkpoints);
    error_hint(&damage, "only keyframes are lost, so the run is executed from its start instead");
    if (context->warn)
        context->warn(&damage);
    return true;
}

bool timeline_load(struct timeline *timeline, struct timeline_base base, struct error *err) {
    struct playback *playback = &timeline->playback;
    if (base.checkpoint) {
        playback->next_event = base.checkpoint->next_event;
        return checkpoints_load(&timeline->checkpoints, base.checkpoint, machine_of(timeline),
                                runner_pages(playback->runner), err) &&
               runner_resume(playback->runner, &playback->record->spec, err);
    }
    if (!playback_jump(playback, base.keyframe, err))
        return base.keyframe && do_without_keyframes(timeline, err);
    if (base.keyframe)
        checkpoints_note_stored(&timeline->checkpoints, machine_of(timeline));
    return true;
}

static void offer(struct timeline_scan *scan, struct timeline_hit hit) {
    const struct timeline_search *search = scan->search;
    if ((scan->found && !scan->wants_last) ||
        (hit.cause != TIMELINE_WATCH && hit.time == scan->origin) ||
        (search->accept && !search->accept(search->context, &hit)))
        return;
    hit.event.data = NULL;
    hit.event.size = 0;
    scan->hit = hit;
    scan->found = true;
    scan->hits++;
    if (hit.cause == TIMELINE_EVENT && !scan->wants_last)
        machine_cancel(machine_of(scan->timeline)); /* which stops it before another instruction */
}

static bool take_event(void *context, const struct event *event, struct error *err) {
    struct timeline_scan *scan = context;
    struct playback *playback = &scan->timeline->playback;
    if (!scan->timeline->altered) {
        const struct event *recorded = NULL;
        if (playback->next_event < trace_length(playback->trace) &&
            !trace_get(playback->trace, playback->next_event++, &recorded, err))
            return false;
        if (!recorded || !event_equal(recorded, event))
            return playback_explain(playback, event->step, err);
    }
    if (scan->search->event_kinds & event_kind_bit(event->kind))
        offer(scan,
              (struct timeline_hit){TIMELINE_EVENT, timeline_now(scan->timeline), .event = *event});
    return true;
}

/* Whether each of so many instructions after a step has a time of its own. */
static bool check_stride(const struct timeline *timeline, uint64_t instructions,
                         struct error *err) {
    if (!runner_is_emulating(timeline->playback.runner) || moment_exists_after_step(instructions))
        return true;
    error_set(
        err,
        "cannot move through this run: it was recorded with KVM, and executes at least %" PRIu64
        " instructions between two steps",
        instructions);
    return error_hint(err, "record it with --engine soft");
}

static bool run_slice(struct timeline_scan *scan, uint64_t until, bool *ended, struct error *err) {
    struct timeline *timeline = scan->timeline;
    struct runner *runner = timeline->playback.runner;
    struct run_request request = {.spec = &timeline->playback.record->spec,
                                  .sink = {take_event, scan}};
    struct machine_result result = {0};
    if (!runner_advance(runner, &request, (struct run_limit){ENGINE_NO_LIMIT, until}, &result, err))
        return result.stop == MACHINE_CANCELLED && !stop_requested(runner_context(runner)->stop);
    *ended = result.stop == MACHINE_ENDED;
    if (!check_stride(timeline, timeline_position(timeline).instructions, err))
        return false;
    if (result.stop == MACHINE_AT_BREAKPOINT)
        offer(scan, (struct timeline_hit){.cause = TIMELINE_BREAKPOINT, result.moment});
    if (result.stop == MACHINE_AT_WATCH)
        offer(scan, (struct timeline_hit){TIMELINE_WATCH, result.moment,
                                          .watch = machine_watch_hit(machine_of(timeline))});
    return true;
}

static void set_probes(struct timeline *timeline, const struct timeline_search *search) {
    machine_set_breakpoints(machine_of(timeline), search->breakpoints, search->breakpoint_count);
    machine_set_watches(machine_of(timeline), search->watches, search->watch_count);
}

static bool wants_more(const struct timeline_scan *scan, uint64_t left) {
    return !scan->found || (scan->wants_last && (scan->hits < MANY_HITS || left < MANY_HITS));
}

bool timeline_scan(struct timeline_scan *scan, uint64_t until, enum timeline_cause *cause,
                   struct error *err) {
    struct timeline *timeline = scan->timeline;
    const struct timeline_search *search = scan->search;
    uint64_t last_base = timeline_find_base(timeline, timeline_now(timeline)).time;
    uint64_t last_base_ns = units_host_ns();
    bool ok = true;
    bool ended = false;
    *cause = TIMELINE_LIMIT;
    set_probes(timeline, search);
    for (uint64_t now;
         ok && !ended && (now = timeline_now(timeline)) < until && wants_more(scan, until - now);) {
        if (search->interrupted && search->interrupted(search->context)) {
            *cause = TIMELINE_INTERRUPTED;
            break;
        }
        if (units_host_ns() - last_base_ns >
            CHECKPOINT_INTERVAL_NS + RUN_PER_TAKE * timeline->take_ns) {
            if (timeline_find_base(timeline, now).time == last_base)
                timeline_take_checkpoint(timeline);
            last_base = timeline_find_base(timeline, now).time;
            last_base_ns = units_host_ns();
        }
        ok = run_slice(scan, until - now > SLICE ? now + SLICE : until, &ended, err);
    }
    set_probes(timeline, &nothing);
    if (ended)
        *cause = TIMELINE_END;
    return ok;
}

static uint64_t waypoint(const struct timeline *timeline, uint64_t now, uint64_t time) {
    uint64_t last_step = moment_join(moment_step(time), 0);
    bool has_gaps = runner_is_emulating(timeline->playback.runner);
    return has_gaps && now < last_step ? last_step : time - (time - now) / APPROACH;
}

/* Goes on to the next step if `time` is in the gap before one: see machine/moment.h. */
static bool run_to(struct timeline *timeline, uint64_t time, struct error *err) {
    struct timeline_scan scan = {.timeline = timeline, .search = &nothing};
    enum timeline_cause cause = TIMELINE_LIMIT;
    for (uint64_t now; (now = timeline_now(timeline)) < time && time - now > NEAR;) {
        if (!timeline_scan(&scan, waypoint(timeline, now, time), &cause, err))
            return false;
        if (cause == TIMELINE_END)
            return true;
        timeline_take_checkpoint(timeline);
    }
    return timeline_scan(&scan, time, &cause, err);
}

static bool go(struct timeline *timeline, uint64_t time, struct error *err) {
    uint64_t now = timeline_now(timeline);
    struct timeline_base base = timeline_find_base(timeline, time);
    bool on_the_way = now <= time && base.time <= now + SLICE;
    return (on_the_way || timeline_load(timeline, base, err)) && run_to(timeline, time, err);
}

bool timeline_go(struct timeline *timeline, uint64_t time, struct error *err) {
    if (time < timeline->start)
        time = timeline->start;
    if (!go(timeline, time, err))
        return false;
    if (timeline_now(timeline) <= time)
        return true;
    uint64_t stride = machine_last_stride(machine_of(timeline));
    return check_stride(timeline, stride, err) &&
           go(timeline, moment_in_previous_step(timeline_now(timeline), stride - 1), err);
}

bool timeline_forward(struct timeline *timeline, const struct timeline_search *search,
                      uint64_t until, struct timeline_hit *out, struct error *err) {
    struct timeline_scan scan = {
        .timeline = timeline, .search = search, .origin = timeline_now(timeline)};
    enum timeline_cause cause = TIMELINE_LIMIT;
    if (!timeline_scan(&scan, until, &cause, err))
        return false;
    *out = scan.found ? scan.hit : (struct timeline_hit){.cause = cause, timeline_now(timeline)};
    return true;
}

void timeline_alter(struct timeline *timeline) {
    if (!timeline->altered) {
        timeline_take_checkpoint(timeline);
        timeline->left_at = machine_position(machine_of(timeline));
    }
    checkpoints_drop_altered(&timeline->checkpoints);
    timeline->altered = true;
    timeline->unsaved = true;
    timeline->start = timeline_now(timeline);
}

bool timeline_is_altered(const struct timeline *timeline) {
    return timeline->altered;
}

uint64_t timeline_start(const struct timeline *timeline) {
    return timeline->start;
}

struct position timeline_recorded_position(const struct timeline *timeline) {
    return timeline->altered
               ? (struct position){timeline->left_at.step, timeline->left_at.after_step}
               : timeline_position(timeline);
}

bool timeline_restore(struct timeline *timeline, struct error *err) {
    if (!timeline->altered)
        return true;
    checkpoints_drop_altered(&timeline->checkpoints);
    timeline->altered = false;
    timeline->unsaved = false;
    timeline->start = 0;
    uint64_t time = timeline->left_at.moment;
    return timeline_load(timeline, timeline_find_base(timeline, time), err) &&
           run_to(timeline, time, err);
}

/* Seeking stores keyframes where there are none, which serves later sessions too. */
static bool store_missing_keyframes(struct playback *playback, struct position position,
                                    struct error *err) {
    const struct run_context *context = runner_context(playback->runner);
    const struct keyframes *known = &playback->keyframes;
    const struct keyframe *last = known->count ? &known->items[known->count - 1] : NULL;
    if (!context->keyframe_interval_ns || playback_keyframe_before(playback, position) != last ||
        record_last_moment(playback->record) - (last ? last->moment : 0) < LONG_GAP)
        return true;
    AUTO_RUNNER struct runner *runner = NULL;
    return seek(&runner, context, playback->record, position, err) &&
           playback_load_keyframes(playback, err);
}

bool timeline_open(struct timeline **out, const struct run_context *context,
                   const struct run_record *record, struct position position, struct error *err) {
    struct timeline *timeline = memory_new(1, sizeof *timeline);
    struct playback *playback = &timeline->playback;
    *out = timeline;
    struct run_context looking = *context;
    looking.translate = true;
    if (!playback_open(playback, &looking, record, err) ||
        (!playback_load_keyframes(playback, err) && !do_without_keyframes(timeline, err)) ||
        !store_missing_keyframes(playback, position, err) ||
        !timeline_load(
            timeline,
            (struct timeline_base){.keyframe = playback_keyframe_before(playback, position)},
            err) ||
        !playback_reach(playback, position, NULL, err))
        return false;
    return !playback->difference.what || playback_explain(playback, playback->difference.step, err);
}

void timeline_close_at(struct timeline **timeline) {
    if (!*timeline)
        return;
    checkpoints_free(&(*timeline)->checkpoints);
    playback_close(&(*timeline)->playback);
    free(*timeline);
}

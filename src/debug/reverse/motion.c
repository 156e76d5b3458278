#include "debug/reverse/motion.h"

#include "machine/probes.h"

#include <string.h>

/* In instructions: the kernel reaches one of the entries in its layout sooner than this. */
enum { ENTRY_LENGTH = 128 };

/* One search of the timeline: for the user's probes, and perhaps for a thread at a door. */
struct leg {
    struct motion *motion;
    bool backwards;
    uint32_t tid;      /* that is being stepped, or 0 */
    uint64_t doors[2]; /* the kernel's ways in or out, or zeros */
};

static struct engine *engine_of(const struct motion *motion) {
    return machine_engine(runner_machine(timeline_runner(motion->timeline)));
}

static struct engine_registers cpu_of(const struct motion *motion) {
    struct engine_registers registers;
    engine_registers(engine_of(motion), &registers);
    return registers;
}

/* The process's thread that is on the CPU, or 0. */
static uint32_t running(const struct motion *motion) {
    uint32_t pid = 0;
    uint32_t tid = 0;
    guest_on_cpu(motion->guest, &pid, &tid);
    return pid == motion->pid ? tid : 0;
}

static bool is_running(const struct motion *motion, uint32_t tid) {
    uint32_t found = running(motion);
    return found && (!tid || found == tid);
}

static bool is_in_user(const struct motion *motion, uint32_t tid) {
    return cpu_of(motion).user && is_running(motion, tid);
}

static bool is_at_door(const struct leg *leg) {
    uint64_t rip = cpu_of(leg->motion).rip;
    return leg->doors[0] && (rip == leg->doors[0] || rip == leg->doors[1]) &&
           is_running(leg->motion, leg->tid);
}

static bool has_breakpoint(const struct motion *motion, uint64_t address) {
    const uint64_t *addresses = (const uint64_t *)motion->breakpoints.data;
    for (size_t i = 0; i < BUFFER_COUNT(&motion->breakpoints, *addresses); i++)
        if (addresses[i] == address)
            return true;
    return false;
}

static bool judge_event(const struct leg *leg, const struct event *event, struct halt *out) {
    const struct motion *motion = leg->motion;
    uint64_t value = event->values[0];
    *out = (struct halt){.tid = event->tid, .code = (int)value};
    if (event->pid != motion->pid)
        return false;
    switch (event->kind) {
    case EVENT_SIGNAL:
        out->cause = HALT_SIGNAL;
        return !(motion->quiet_signals >> (value - 1) % (sizeof value * 8) & 1);
    case EVENT_EXEC:
        out->cause = HALT_EXEC;
        return true;
    case EVENT_EXIT:
        out->cause = event->values[1] ? HALT_EXIT : HALT_STEPPED;
        return event->values[1] || event->tid == leg->tid;
    case EVENT_FORK:
        *out = (struct halt){.cause = HALT_BEGIN, .tid = leg->tid};
        return event->values[1] == leg->tid;
    default:
        return false;
    }
}

/* Whether the hit ends the leg, and as what. */
static bool judge(const struct leg *leg, const struct timeline_hit *hit, struct halt *out) {
    const struct motion *motion = leg->motion;
    if (hit->cause == TIMELINE_EVENT)
        return judge_event(leg, &hit->event, out);
    *out = (struct halt){.cause = HALT_WATCH, running(motion), .address = hit->watch.address};
    if (hit->cause == TIMELINE_WATCH) {
        out->kinds = ((const struct engine_watch *)motion->watches.data)[hit->watch.index].kinds;
    } else {
        out->address = cpu_of(motion).rip;
        out->cause = HALT_BREAKPOINT;
        if (!has_breakpoint(motion, out->address)) {
            out->cause = HALT_STEPPED;
            return is_at_door(leg);
        }
    }
    out->in_kernel = guest_is_kernel_address(out->address);
    return out->tid || (out->in_kernel && motion->any_task);
}

static bool accept_hit(void *context, const struct timeline_hit *hit) {
    const struct leg *leg = context;
    struct halt ignored;
    if (hit->cause == TIMELINE_EVENT && hit->event.kind == EVENT_OUTPUT && leg->motion->output)
        leg->motion->output(leg->motion->context, hit->event.data, hit->event.size);
    return judge(leg, hit, &ignored);
}

static bool is_interrupted(void *context) {
    const struct motion *motion = ((const struct leg *)context)->motion;
    return motion->interrupted && motion->interrupted(motion->context);
}

static uint64_t earliest(const struct motion *motion) {
    uint64_t start = timeline_start(motion->timeline);
    return start > motion->since ? start : motion->since;
}

/* Goes at most `length` instructions, and that is HALT_STEPPED. */
static bool travel(struct leg *leg, uint64_t length, struct halt *out, struct error *err) {
    struct motion *motion = leg->motion;
    AUTO_BUFFER struct buffer addresses = {0};
    buffer_append(&addresses, motion->breakpoints.data, motion->breakpoints.size);
    buffer_append(&addresses, leg->doors, leg->doors[0] ? sizeof leg->doors : 0);
    struct timeline_search search = {
        .breakpoints = (const uint64_t *)addresses.data,
        .breakpoint_count = BUFFER_COUNT(&addresses, uint64_t),
        .watches = (const struct engine_watch *)motion->watches.data,
        .watch_count = BUFFER_COUNT(&motion->watches, struct engine_watch),
        .event_kinds = event_kind_bit(EVENT_SIGNAL) |
                       (leg->backwards ? event_kind_bit(EVENT_FORK)
                                       : event_kind_bit(EVENT_OUTPUT) | event_kind_bit(EVENT_EXEC) |
                                             event_kind_bit(EVENT_EXIT)),
        .accept = accept_hit,
        .interrupted = is_interrupted,
        .context = leg,
    };
    uint64_t now = timeline_now(motion->timeline);
    uint64_t room = leg->backwards ? now - earliest(motion) : ENGINE_NO_LIMIT - now;
    uint64_t way = length < room ? length : room;
    struct timeline_hit hit = {.cause = TIMELINE_LIMIT};
    if (!(!leg->backwards ? timeline_forward(motion->timeline, &search, now + way, &hit, err)
          : way == 1 && !search.watch_count
              ? timeline_go(motion->timeline, now - 1, err)
              : timeline_backward(motion->timeline, &search, now - way, &hit, err)))
        return false;
    *out = (struct halt){.tid = running(motion)};
    if (hit.cause == TIMELINE_LIMIT)
        out->cause = way == length ? HALT_STEPPED : HALT_BEGIN;
    else if (hit.cause == TIMELINE_END || hit.cause == TIMELINE_INTERRUPTED)
        out->cause = hit.cause == TIMELINE_END ? HALT_END : HALT_INTERRUPTED;
    else
        judge(leg, &hit, out);
    return true;
}

static bool travel_one(struct motion *motion, uint32_t tid, bool backwards, struct halt *out,
                       struct error *err) {
    return travel(&(struct leg){motion, backwards, tid, {0}}, 1, out, err);
}

bool motion_step_cpu(struct motion *motion, bool backwards, struct halt *out, struct error *err) {
    bool ok = travel_one(motion, 0, backwards, out, err);
    out->in_kernel = !cpu_of(motion).user;
    return ok;
}

/* Goes back to where the thread left user mode, if it has only just done so. */
static bool undo_entry(struct motion *motion, uint32_t tid, struct error *err) {
    struct timeline *timeline = motion->timeline;
    uint64_t now = timeline_now(timeline);
    uint64_t found = now;
    uint64_t first = now - earliest(motion) > ENTRY_LENGTH ? now - ENTRY_LENGTH : earliest(motion);
    for (uint64_t time = first; time < now; time++) {
        if (!timeline_go(timeline, time, err))
            return false;
        if (is_in_user(motion, tid))
            found = time;
    }
    return timeline_go(timeline, found, err);
}

static bool has_exited(const struct motion *motion, uint32_t tid, const struct leg *leg) {
    return tid && is_running(motion, tid) && !is_at_door(leg);
}

bool motion_reach_user(struct motion *motion, uint32_t tid, bool backwards, struct halt *out,
                       struct error *err) {
    const struct abi_layout *layout = guest_layout(motion->guest);
    struct leg leg = {
        motion, backwards, tid, {layout->system_call_return, layout->interrupt_return}};
    if (backwards) {
        leg.doors[0] = layout->system_call_entry;
        leg.doors[1] = layout->interrupt_from_user;
    }
    *out = (struct halt){.cause = HALT_STEPPED};
    while (!is_in_user(motion, tid)) {
        if (backwards && is_running(motion, tid) && !undo_entry(motion, tid, err))
            return false;
        if (is_in_user(motion, tid))
            break;
        bool leaves = !backwards && is_at_door(&leg);
        if (!(leaves ? travel_one(motion, tid, false, out, err)
                     : travel(&leg, ENGINE_NO_LIMIT, out, err)))
            return false;
        if (out->cause != HALT_STEPPED || (!leaves && has_exited(motion, tid, &leg)))
            return true;
    }
    out->tid = running(motion);
    return true;
}

static uint64_t executed(const struct motion *motion) {
    return engine_counts(engine_of(motion)).user_instructions;
}

/* Whether the instruction that is next in user mode completes, rather than being interrupted. */
static bool will_complete(struct motion *motion, bool *out, struct error *err) {
    uint64_t now = timeline_now(motion->timeline);
    uint64_t before = executed(motion);
    bool ok = timeline_go(motion->timeline, now + 1, err);
    *out = executed(motion) != before;
    return ok && timeline_go(motion->timeline, now, err);
}

bool motion_step(struct motion *motion, uint32_t tid, bool backwards, struct halt *out,
                 struct error *err) {
    struct guest_task start;
    if (!guest_find_task(motion->guest, tid, &start))
        return motion_continue(motion, backwards, out, err);
    for (bool completed = start.system_call >= 0;;) {
        if (!is_in_user(motion, tid)) {
            if (!motion_reach_user(motion, tid, backwards, out, err))
                return false;
            if (out->cause != HALT_STEPPED || !is_in_user(motion, tid) ||
                cpu_of(motion).rip != start.user.rip || (completed && !backwards))
                return true;
        }
        uint64_t before = executed(motion);
        if (!travel_one(motion, tid, backwards, out, err))
            return false;
        if (out->cause != HALT_STEPPED || is_in_user(motion, tid))
            return true;
        completed = executed(motion) != before;
    }
}

/* An instruction that is interrupted meets its breakpoint at each try, and a handler may have a
 * fault happen again in order to die of it. Going backwards, each of those is one visit. */
static bool is_same_visit(struct motion *motion, const struct guest_task *start,
                          const struct halt *halt, bool *out, struct error *err) {
    struct guest_task task;
    bool completes = false;
    *out = (halt->cause == HALT_BREAKPOINT ||
            (halt->cause == HALT_SIGNAL && outcome_signal_is_crash(halt->code))) &&
           !halt->in_kernel && halt->tid == start->tid &&
           guest_find_task(motion->guest, halt->tid, &task) && task.user.rip == start->user.rip &&
           memcmp(task.user.general, start->user.general, sizeof task.user.general) == 0;
    if (*out && halt->cause == HALT_BREAKPOINT && !will_complete(motion, &completes, err))
        return false;
    *out = *out && !completes;
    return true;
}

bool motion_continue(struct motion *motion, bool backwards, struct halt *out, struct error *err) {
    struct leg leg = {.motion = motion, .backwards = backwards};
    struct guest_task start = {0};
    guest_find_task(motion->guest, running(motion), &start);
    for (bool again = true; again;) {
        again = false;
        if (!travel(&leg, ENGINE_NO_LIMIT, out, err) ||
            (backwards && !is_same_visit(motion, &start, out, &again, err)))
            return false;
    }
    return true;
}

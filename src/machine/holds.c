/* The life of a hold: requested of the guest, parked by it, and released. */
#include "machine/internal.h"

#include <sys/syscall.h>

/* Of each thread that could run, before they are all taken to be waiting. */
enum { YIELDS_IN_VAIN = 2 };

static struct hold *first_hold(const struct machine *machine) {
    return (struct hold *)machine->holds.data;
}

static size_t hold_count(const struct machine *machine) {
    return BUFFER_COUNT(&machine->holds, struct hold);
}

/* NULL unless the hold is at an address. */
static struct hold_place *place_of(const struct machine *machine, const struct hold *hold) {
    size_t index = (size_t)(hold - first_hold(machine));
    struct hold_place *places = (struct hold_place *)machine->hold_places.data;
    bool has = index < BUFFER_COUNT(&machine->hold_places, *places) && places[index].arrival;
    return has ? &places[index] : NULL;
}

/* Returns the first hold after `previous`, or the first of all, that is in this state. */
static struct hold *next_hold(const struct machine *machine, const struct hold *previous,
                              enum hold_state state) {
    size_t i =
        previous ? (size_t)(previous - first_hold(machine)) + 1 : machine->state.first_open_hold;
    for (; i < hold_count(machine); i++) {
        if (first_hold(machine)[i].state == state)
            return &first_hold(machine)[i];
    }
    return NULL;
}

static void set_state(struct machine *machine, struct hold *changed, enum hold_state new_state) {
    struct machine_state *state = &machine->state;
    changed->state = new_state;
    machine->yields = 0;
    while (state->first_open_hold < hold_count(machine) &&
           first_hold(machine)[state->first_open_hold].state == HOLD_OVER)
        state->first_open_hold++;
    state->hold_expiry_ns = NEVER;
    for (const struct hold *hold = NULL; (hold = next_hold(machine, hold, HOLD_PARKED));)
        state->hold_expiry_ns =
            lesser(state->hold_expiry_ns, add_or_never(hold->parked_ns, hold->max_ns));
}

void holds_limit(const struct machine *machine, struct engine_counts *limits) {
    const struct machine_state *state = &machine->state;
    const struct thread *thread = threads_find(machine, state->current);
    if (!thread || counts_steps(machine))
        return;
    limits->system_calls = state->counted_calls + 1;
    struct hold next;
    if (machine->schedule.profile && !thread->rip)
        limits->user_instructions = state->counted_user;
    else if (schedule_next(machine, thread, &next))
        limits->user_instructions =
            add_or_never(state->counted_user, next.instructions - thread->instructions);
}

static void add_request(struct machine *machine, uint32_t number, struct hold hold) {
    threads_find(machine, number)->first_place = hold.instructions + 1;
    hold.thread = number;
    hold.state = HOLD_REQUESTED;
    buffer_append(&machine->holds, &hold, sizeof hold);
}

bool holds_request(struct machine *machine, uint32_t number) {
    const struct thread *thread = threads_find(machine, number);
    struct hold hold;
    if (!thread || !schedule_next(machine, thread, &hold) ||
        hold.instructions != thread->instructions)
        return false;
    add_request(machine, number, hold);
    return true;
}

bool holds_request_at(struct machine *machine, uint32_t number, struct hold hold,
                      struct hold_place place) {
    const struct thread *thread = threads_find(machine, number);
    if (thread->first_place > thread->instructions)
        return false;
    hold.count = thread->count;
    hold.instructions = thread->instructions;
    buffer_pad(&machine->hold_places, hold_count(machine) * sizeof place);
    buffer_append(&machine->hold_places, &place, sizeof place);
    add_request(machine, number, hold);
    return true;
}

const struct hold *holds_park(struct machine *machine, uint32_t number) {
    for (struct hold *hold = NULL; (hold = next_hold(machine, hold, HOLD_REQUESTED));) {
        if (hold->thread == number) {
            hold->parked_ns = machine_now(machine);
            set_state(machine, hold, HOLD_PARKED);
            follow_tell(machine, THREAD_HELD, number);
            return hold;
        }
    }
    return NULL;
}

static void release(struct machine *machine, struct hold *hold, enum thread_change why) {
    set_state(machine, hold, HOLD_RELEASING);
    machine_raise(machine, ABI_REASON_RELEASE);
    follow_tell(machine, why, hold->thread);
}

void holds_expire(struct machine *machine) {
    uint64_t now = machine_now(machine);
    for (struct hold *hold = NULL; (hold = next_hold(machine, hold, HOLD_PARKED));) {
        if (now - hold->parked_ns >= hold->max_ns)
            release(machine, hold, THREAD_OVERDUE);
    }
}

static uint64_t turn_of(const struct machine *machine, const struct hold *hold) {
    const struct hold_place *place = place_of(machine, hold);
    return place ? place->turn : 0;
}

uint64_t holds_last_turn(const struct machine *machine) {
    uint64_t last = 0;
    for (size_t i = machine->state.first_open_hold; i < hold_count(machine); i++) {
        uint64_t turn = turn_of(machine, &first_hold(machine)[i]);
        last = turn > last && turn != TURN_UNDECIDED ? turn : last;
    }
    return last;
}

static uint64_t ripe_ns(const struct hold *hold) {
    return add_or_never(hold->parked_ns, hold->min_ns);
}

/* Only the pilot's holds are ripe. The one that it takes gets a turn before all that remain, so
 * that its decisions lead to the same choice. */
static struct hold *ask_hook(struct machine *machine, uint64_t now) {
    struct schedule *schedule = &machine->schedule;
    AUTO_BUFFER struct buffer numbers = {0};
    for (const struct hold *hold = NULL; (hold = next_hold(machine, hold, HOLD_PARKED));)
        if (ripe_ns(hold) <= now)
            buffer_append(&numbers, &hold->thread, sizeof hold->thread);
    const uint32_t *list = (const uint32_t *)numbers.data;
    uint32_t chosen =
        // NOLINTNEXTLINE(*NullDereference): it is called with a ripe hold
        list[schedule->hook->choose(schedule->hook->context, list, BUFFER_COUNT(&numbers, *list))];
    struct hold *hold = next_hold(machine, NULL, HOLD_PARKED);
    while (hold->thread != chosen)
        hold = next_hold(machine, hold, HOLD_PARKED);
    place_of(machine, hold)->turn = ++schedule->last_turn;
    return hold;
}

uint64_t holds_relieve(struct machine *machine) {
    uint64_t now = machine_now(machine);
    uint64_t soonest = NEVER;
    struct hold *next = NULL;
    for (struct hold *hold = NULL; (hold = next_hold(machine, hold, HOLD_PARKED));) {
        soonest = lesser(soonest, ripe_ns(hold));
        if (ripe_ns(hold) > now)
            continue;
        if (!next || turn_of(machine, hold) < turn_of(machine, next) ||
            (turn_of(machine, hold) == turn_of(machine, next) && hold->parked_ns < next->parked_ns))
            next = hold;
    }
    if (!next)
        return soonest;
    if (turn_of(machine, next) == TURN_UNDECIDED && machine->schedule.hook)
        next = ask_hook(machine, now);
    release(machine, next, THREAD_RELEASED);
    return now;
}

void holds_note_call(struct machine *machine, int32_t system_call) {
    const struct hold *hold = NULL;
    while (system_call == SYS_sched_yield && (hold = next_hold(machine, hold, HOLD_PARKED)) &&
           !place_of(machine, hold))
        continue;
    machine->yields = hold ? machine->yields + 1 : 0;
    if (hold && machine->yields >= (uint64_t)YIELDS_IN_VAIN * machine_mailbox(machine)->runnable)
        holds_relieve(machine);
}

const struct hold *holds_next_release(struct machine *machine) {
    struct hold *hold = next_hold(machine, NULL, HOLD_RELEASING);
    if (hold)
        set_state(machine, hold, HOLD_OVER);
    return hold;
}

void holds_drop(struct machine *machine, uint32_t number) {
    for (size_t i = machine->state.first_open_hold; i < hold_count(machine); i++) {
        if (first_hold(machine)[i].thread == number)
            set_state(machine, &first_hold(machine)[i], HOLD_OVER);
    }
}

const struct decision *machine_decisions(struct machine *machine, size_t *count) {
    *count = hold_count(machine);
    buffer_truncate(&machine->lent_decisions, 0);
    for (size_t i = 0; i < *count; i++) {
        const struct hold *hold = &first_hold(machine)[i];
        const struct hold_place *place = place_of(machine, hold);
        struct decision decision = {
            .thread = threads_path(machine, hold->thread),
            .place = place ? DECISION_AT_ADDRESS : DECISION_AFTER_SYSTEM_CALL,
            .count = place ? place->arrival : hold->count,
            .instructions = place ? 0 : hold->instructions,
            .min_ns = hold->min_ns,
            .max_ns = hold->max_ns,
            .address = place ? place->address : 0,
            .turn = turn_of(machine, hold) == TURN_UNDECIDED ? machine->schedule.last_turn + 1
                                                             : turn_of(machine, hold),
        };
        buffer_append(&machine->lent_decisions, &decision, sizeof decision);
    }
    return (const struct decision *)machine->lent_decisions.data;
}

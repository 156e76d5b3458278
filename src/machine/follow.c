/* Keeps a schedule's observer and scheduler hook told. */
#include "machine/internal.h"

struct followed_thread follow_describe(const struct machine *machine, uint32_t number) {
    const struct thread *thread = (const struct thread *)machine->threads.data + (number - 1);
    return (struct followed_thread){
        .number = number,
        .parent = thread->parent,
        .pid = thread->pid,
        .key = thread->key,
        .calls = thread->count,
        .origin = machine->state.counted_user - thread->instructions,
        .switched_ns = machine->state.quiet_since_ns,
    };
}

void follow_tell(const struct machine *machine, enum thread_change change, uint32_t number) {
    const struct machine_observer *observer = machine->schedule.observer;
    const struct scheduler_hook *hook = machine->schedule.hook;
    if (!observer && !hook)
        return;
    struct followed_thread thread = follow_describe(machine, number);
    if (observer)
        observer->change(observer->context, change, &thread);
    if (hook)
        hook->change(hook->context, change, &thread);
}

void machine_stop_following(struct machine *machine) {
    if (machine->schedule.observer)
        engine_observe(machine->engine, (struct engine_observer){0});
    machine->schedule.observer = NULL;
    machine->schedule.hook = NULL;
    machine->arrivals.stale = true;
}

static void pass_accesses(void *context, const struct engine_access *accesses, size_t count) {
    const struct machine *machine = context;
    const struct machine_observer *observer = machine->schedule.observer;
    struct followed_thread thread = follow_describe(machine, machine->state.current);
    observer->accesses(observer->context, machine->engine, &thread, accesses, count);
}

static void pass_system_call(void *context, const struct engine_registers *registers) {
    const struct machine *machine = context;
    const struct machine_observer *observer = machine->schedule.observer;
    struct followed_thread thread = follow_describe(machine, machine->state.current);
    observer->system_call(observer->context, machine->engine, &thread, registers);
}

void follow_prepare(struct machine *machine) {
    struct schedule *schedule = &machine->schedule;
    const struct machine_observer *observer = schedule->observer;
    if (!schedule->introduced) {
        schedule->introduced = true;
        engine_observe(machine->engine, (struct engine_observer){0});
        for (uint32_t number = 1; number <= BUFFER_COUNT(&machine->threads, struct thread);
             number++)
            if (threads_find(machine, number))
                follow_tell(machine, THREAD_FOUND, number);
    }
    if (!observer)
        return;
    struct engine_observer wanted = {.context = machine};
    if (threads_find(machine, machine->state.current)) {
        wanted.system_call = pass_system_call;
        if (observer->wants_accesses(observer->context, machine->state.current))
            wanted.accesses = pass_accesses;
    }
    engine_observe(machine->engine, wanted);
}

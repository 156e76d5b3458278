#include "debug/language/deadlock.h"

#include "debug/guest/wakeups.h"
#include "debug/language/language.h"

#include <stdlib.h>

struct finder {
    struct symbols *symbols;
    struct view view;
    bool is_open; /* an old kernel cannot be read */
};

static void *create(struct runner *runner, const struct run_spec *spec) {
    struct finder *self = memory_new(1, sizeof *self);
    struct error ignored;
    self->symbols = symbols_create_live(runner, spec);
    self->is_open = view_open(&self->view, self->symbols, runner, &ignored);
    return self;
}

static void destroy(void *finder) {
    struct finder *self = finder;
    view_close(&self->view);
    symbols_destroy_at(&self->symbols);
    free(self);
}

static bool may_keep_house(const struct view *view, const struct guest_task *task) {
    struct process *process = NULL;
    struct error ignored;
    bool may =
        process_open(&process, view, task->pid, &ignored) && language_may_rest(process, task);
    process_close(process);
    return may;
}

static bool is_at_rest(const struct view *view, const struct guest_task *task, bool has_timeout) {
    AUTO_STACK struct stack stack;
    struct error ignored;
    if (!stack_read_task(&stack, view, task, &ignored))
        return false;
    const struct language *language = stack.process->language;
    return language && language->rest && language->rest->is_at_rest(&stack, has_timeout);
}

/* The cheapest reasons to say no come first. */
static bool is_job_at_rest(const struct view *view, uint64_t quiet_ns) {
    AUTO_BUFFER struct buffer list = {0};
    AUTO_U64_MAP struct u64_map timeouts = {0};
    AUTO_U64_MAP struct u64_map runtimes = {0};
    struct error ignored;
    if (!guest_tasks(view->guest, &list, &ignored))
        return false;
    const struct guest_task *tasks = (const struct guest_task *)list.data;
    const struct guest_task *end = tasks + BUFFER_COUNT(&list, *tasks);
    for (const struct guest_task *task = tasks; task < end; task++)
        if (!wakeups_need_thread_or_timer(view->guest, task, quiet_ns))
            return false;
    if (!wakeups_list_timeouts(view->guest, &list, &timeouts))
        return false;
    for (const struct guest_task *task = tasks; task < end; task++)
        if (u64_map_get(&timeouts, task->tid) && (*u64_map_at(&runtimes, task->pid))++ == 0 &&
            !may_keep_house(view, task))
            return false;
    for (int has_timeout = true; has_timeout >= 0; has_timeout--)
        for (const struct guest_task *task = end; task-- > tasks;)
            if (u64_map_get(&runtimes, task->pid) &&
                u64_map_get(&timeouts, task->tid) == (uint64_t)has_timeout &&
                !is_at_rest(view, task, has_timeout))
                return false;
    return true;
}

static bool is_deadlocked(void *finder, uint64_t quiet_ns) {
    struct finder *self = finder;
    bool is = self->is_open && is_job_at_rest(&self->view, quiet_ns);
    symbols_release_files(self->symbols);
    return is;
}

const struct deadlock_finder language_deadlock_finder = {create, destroy, is_deadlocked};

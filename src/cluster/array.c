#include "cluster/array.h"

#include "base/units.h"
#include "cluster/exchange.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The controller is asked the less often, the longer the search has gone on. */
#define SHORTEST_PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (30 * NS_PER_SECOND)
/* NFS may remember for a minute that a file was not there. */
#define FILE_DELAY_NS (90 * NS_PER_SECOND)
/* Tasks go on while the controller restarts. */
#define OUTAGE_NS (600 * NS_PER_SECOND)
/* For cancelled tasks to say how far they got. */
#define WIND_DOWN_NS (30 * NS_PER_SECOND)
/* The same, when someone is waiting for us to stop. */
#define HASTY_WIND_DOWN_NS (3 * NS_PER_SECOND)

enum { PAUSE_DIVISOR = 10, TICK_US = 50000 };

enum task_state { TASK_UNSENT, TASK_WAITING, TASK_RUNNING, TASK_DONE, TASK_LOST };

struct task {
    enum task_state state;
    unsigned attempts;
    uint64_t job;          /* of the latest */
    uint64_t completed_ns; /* when Slurm first said that it had succeeded, or 0 */
    bool rejected;         /* its result could not be used */
};

struct array {
    const struct array_config *config;
    struct slurm slurm;
    struct task *tasks;          /* task N is at N - 1 */
    struct string_list reasons;  /* for waiting, that have been told */
    uint64_t unreachable_ns;     /* since when the controller has not answered, or 0 */
    bool enough, has_stragglers; /* the second: a task may be queued although its shard is done */
};

static void array_free(struct array *array) {
    slurm_free(&array->slurm);
    string_list_free(&array->reasons);
    free(array->tasks);
}

__attribute__((format(printf, 2, 3))) static void note(const struct array *array,
                                                       const char *format, ...) {
    AUTO_BUFFER struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_format_list(&text, format, args);
    va_end(args);
    array->config->listener.note(array->config->listener.context, (const char *)text.data);
}

static struct array_counts count_tasks(const struct array *array) {
    size_t counts[TASK_LOST + 1] = {0};
    for (size_t i = 0; i < array->config->count; i++)
        counts[array->tasks[i].state]++;
    return (struct array_counts){counts[TASK_UNSENT] + counts[TASK_WAITING], counts[TASK_RUNNING],
                                 counts[TASK_DONE], counts[TASK_LOST]};
}

static bool is_under_way(const struct array *array) {
    struct array_counts counts = count_tasks(array);
    return counts.waiting + counts.running > 0;
}

static void list_unsent(const struct array *array, struct buffer *out) {
    for (size_t i = 0; i < array->config->count; i++) {
        size_t start = i;
        while (i < array->config->count && array->tasks[i].state == TASK_UNSENT)
            i++;
        if (i > start)
            buffer_format(out, "%s%zu", out->size ? "," : "", start + 1);
        if (i > start + 1)
            buffer_format(out, "-%zu", i);
    }
}

/* Only the first time is a refusal the end: later, other tasks have results that are worth having.
 */
static bool submit(struct array *array, bool is_first, struct error *err) {
    const struct array_listener *listener = &array->config->listener;
    AUTO_BUFFER struct buffer indices = {0};
    uint64_t job = 0;
    list_unsent(array, &indices);
    if (!indices.size)
        return true;
    bool ok =
        slurm_submit(&array->slurm, array->config->script, (const char *)indices.data, &job, err);
    array->has_stragglers |= !is_first;
    if (!ok && (is_first || err->code == ECANCELED))
        return false;
    for (size_t i = 0; i < array->config->count; i++) {
        struct task *task = &array->tasks[i];
        if (task->state != TASK_UNSENT)
            continue;
        *task = (struct task){ok ? TASK_WAITING : TASK_LOST, task->attempts + 1, .job = job};
        if (!ok)
            listener->loss(listener->context, i + 1, err->message, false);
    }
    if (ok)
        note(array, "submitted Slurm job %" PRIu64 "_[%s]", job, (const char *)indices.data);
    return true;
}

static bool collect_task(struct array *array, size_t index, struct error *err) {
    const struct array_listener *listener = &array->config->listener;
    struct task *task = &array->tasks[index];
    AUTO_FREE char *path = exchange_task_path(array->config->folder, EXCHANGE_RESULT, index + 1);
    if (task->state == TASK_DONE || access(path, F_OK) != 0)
        return true;
    if (listener->result(listener->context, index + 1, &array->enough, err)) {
        task->state = TASK_DONE;
        return true;
    }
    if (err->code)
        return false;
    note(array, "%s", err->message);
    task->rejected = true;
    unlink(path);
    return true;
}

static bool collect(struct array *array, struct error *err) {
    for (size_t i = 0; i < array->config->count; i++)
        if (!collect_task(array, i, err))
            return false;
    return true;
}

/* Another attempt would run out of time too, or defy whoever cancelled this one. */
static bool is_worth_retrying(const char *state) {
    return strcmp(state, "TIMEOUT") != 0 && strcmp(state, "DEADLINE") != 0 &&
           strcmp(state, "CANCELLED") != 0;
}

static void tell_reason(struct array *array, const char *reason) {
    static const char *const usual[] = {"None", "Priority", "Resources", "BeginTime"};
    for (size_t i = 0; i < ARRAY_LENGTH(usual); i++)
        if (strcmp(reason, usual[i]) == 0)
            return;
    for (size_t i = 0; i < array->reasons.count; i++)
        if (strcmp(reason, array->reasons.items[i]) == 0)
            return;
    string_list_add(&array->reasons, reason);
    note(array, "tasks are waiting, and Slurm gives the reason: %s", reason);
}

/* After a failed launch Slurm queues the task again but holds it, and never lets go by itself. */
static bool is_stranded(const struct slurm_task *seen) {
    return strcmp(seen->state, "PENDING") == 0 && (strstr(seen->reason, "requeued held") ||
                                                   strcmp(seen->reason, "JobHoldMaxRequeue") == 0);
}

static char *describe_loss(const struct task *task, size_t index, const struct slurm_task *seen) {
    AUTO_FREE char *name = memory_format("task %" PRIu64 "_%zu", task->job, index + 1);
    if (!seen)
        return memory_format("%s has gone from the queue", name);
    return is_stranded(seen) ? memory_format("%s could not start: %s", name, seen->reason)
                             : memory_format("%s ended as %s", name, seen->state);
}

/* `seen` is NULL if Slurm does not know the task. */
static void update(struct array *array, size_t index, const struct slurm_task *seen) {
    const struct array_listener *listener = &array->config->listener;
    struct task *task = &array->tasks[index];
    if (seen && !slurm_has_ended(seen->state) && !is_stranded(seen)) {
        task->state = strcmp(seen->state, "PENDING") == 0 ? TASK_WAITING : TASK_RUNNING;
        if (task->state == TASK_WAITING)
            tell_reason(array, seen->reason);
        return;
    }
    if (seen && !task->completed_ns && strcmp(seen->state, "COMPLETED") == 0)
        task->completed_ns = units_host_ns();
    if (task->completed_ns && !task->rejected &&
        units_host_ns() < task->completed_ns + FILE_DELAY_NS)
        return;
    bool is_retried = task->attempts < ARRAY_ATTEMPTS && (!seen || is_worth_retrying(seen->state));
    AUTO_FREE char *why = describe_loss(task, index, seen);
    task->state = is_retried ? TASK_UNSENT : TASK_LOST;
    listener->loss(listener->context, index + 1, why, is_retried);
}

static bool bear_outage(struct array *array, struct error *err) {
    if (err->code == ECANCELED)
        return false;
    if (!array->unreachable_ns) {
        array->unreachable_ns = units_host_ns();
        note(array, "still waiting, although %s", err->message);
    }
    return units_host_ns() < array->unreachable_ns + OUTAGE_NS;
}

/* Slurm is asked first, so that a task which it says has ended has had time to leave its result. */
static bool review(struct array *array, struct error *err) {
    AUTO_BUFFER struct buffer list = {0};
    if (!slurm_list(&array->slurm, &list, err))
        return bear_outage(array, err) && collect(array, err);
    array->unreachable_ns = 0;
    if (!collect(array, err))
        return false;
    const struct slurm_task *listed = (const struct slurm_task *)list.data;
    for (size_t i = 0; i < array->config->count && !array->enough; i++) {
        const struct task *task = &array->tasks[i];
        const struct slurm_task *seen = NULL;
        if (task->state != TASK_WAITING && task->state != TASK_RUNNING)
            continue;
        for (size_t j = 0; j < BUFFER_COUNT(&list, *listed); j++)
            if (listed[j].job == task->job &&
                (listed[j].index == i + 1 || (!listed[j].index && !seen)))
                seen = &listed[j];
        update(array, i, seen);
    }
    return array->enough || submit(array, false, err);
}

static bool pause_for(const struct array *array, uint64_t ns, struct error *err) {
    for (uint64_t end = units_host_ns() + ns; units_host_ns() < end; usleep(TICK_US))
        if (stop_requested(array->config->stop))
            return stop_error(err);
    return true;
}

static bool supervise(struct array *array, struct error *err) {
    const struct array_listener *listener = &array->config->listener;
    uint64_t began_ns = units_host_ns();
    while (!array->enough && is_under_way(array)) {
        uint64_t pause = SHORTEST_PAUSE_NS + (units_host_ns() - began_ns) / PAUSE_DIVISOR;
        listener->progress(listener->context, count_tasks(array));
        if (!pause_for(array, pause < LONGEST_PAUSE_NS ? pause : LONGEST_PAUSE_NS, err) ||
            !review(array, err))
            return false;
    }
    return true;
}

static bool any_is_alive(const struct array *array) {
    AUTO_BUFFER struct buffer list = {0};
    struct error ignored;
    slurm_list(&array->slurm, &list, &ignored);
    const struct slurm_task *listed = (const struct slurm_task *)list.data;
    for (size_t i = 0; i < BUFFER_COUNT(&list, *listed); i++)
        if (!slurm_has_ended(listed[i].state))
            return true;
    return false;
}

static bool wind_down(struct array *array, struct error *err) {
    for (uint64_t end = units_host_ns() + WIND_DOWN_NS;
         units_host_ns() < end && any_is_alive(array);)
        if (!pause_for(array, SHORTEST_PAUSE_NS, err))
            return false;
    return collect(array, err);
}

static bool has_reported(const struct array *array, size_t index) {
    const char *folder = array->config->folder;
    AUTO_FREE char *whole = exchange_task_path(folder, EXCHANGE_RESULT, index + 1);
    AUTO_FREE char *partial = exchange_task_path(folder, EXCHANGE_PARTIAL_RESULT, index + 1);
    return access(whole, F_OK) == 0 || access(partial, F_OK) == 0;
}

/* Takes whatever results can be had after a stop or an error. It does not ask Slurm, whose silence
 * may be the error, but goes by the logs that tasks open when they start. */
static void salvage(struct array *array) {
    uint64_t end = units_host_ns() + HASTY_WIND_DOWN_NS;
    for (size_t i = 0; i < array->config->count; i++) {
        AUTO_FREE char *log = exchange_task_path(array->config->folder, EXCHANGE_LOG, i + 1);
        struct error ignored;
        if (array->tasks[i].state == TASK_LOST)
            continue;
        while (access(log, F_OK) == 0 && !has_reported(array, i) && units_host_ns() < end)
            usleep(TICK_US);
        collect_task(array, i, &ignored);
    }
}

static void cancel(const struct array *array) {
    struct error err;
    if (!slurm_cancel(&array->slurm, &err))
        note(array, "warning: tasks may be left, which `scancel --name %s` ends: %s",
             array->slurm.name, err.message);
    else if (is_under_way(array))
        note(array, "cancelled the remaining tasks");
}

bool array_run(const struct array_config *config, struct error *err) {
    CLEANUP(array_free)
    struct array array = {config,
                          {strrchr(config->folder, '/') + 1, config->options, .stop = config->stop},
                          .tasks = memory_new(config->count, sizeof(struct task))};
    bool submitted = submit(&array, true, err);
    if (!submitted && err->code != ECANCELED)
        return false;
    bool ok = submitted && supervise(&array, err);
    bool is_cut_short = is_under_way(&array);
    if (is_cut_short || array.has_stragglers)
        cancel(&array);
    if (ok && (!is_cut_short || wind_down(&array, err)))
        return true;
    salvage(&array);
    return false;
}

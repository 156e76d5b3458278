#include "suite/pool.h"

#include "base/units.h"
#include "search/trial/workers.h"
#include "suite/order.h"
#include "suite/restart.h"
#include "suite/test_search.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

/* How far the threads may get ahead of a slow task. */
enum { MAX_RESULTS = 512 };

struct result_slot {
    struct task_result result;
    bool done;
    struct error *err; /* or NULL */
};

/* taken <= started <= count, and task N has slot N % MAX_RESULTS. A slot belongs to the thread that
 * started it until it is done; the lock guards everything else. */
struct pool {
    struct pool_config config;
    struct stop stop; /* our own, since the command goes on after we have been stopped */
    struct run_context context;
    pthread_t threads[WORKERS_MAX_THREADS];
    size_t thread_count;

    pthread_mutex_t lock;
    pthread_cond_t has_task, has_result;
    const struct task *tasks;
    size_t count, started, taken;
    struct result_slot slots[MAX_RESULTS];
};

static bool (*const doers[])(const struct task_context *, const struct task *, struct error *) = {
    [TASK_RESTART] = restart_run,    [TASK_REORDER] = order_run,
    [TASK_ALONE] = order_run,        [TASK_AFTER] = order_run,
    [TASK_SEARCH] = test_search_run, [TASK_SIDE_BY_SIDE] = test_search_run,
};

/* Returns NULL once the pool is stopped. */
static struct result_slot *start_next(struct pool *pool, struct task *task) {
    struct result_slot *slot = NULL;
    pthread_mutex_lock(&pool->lock);
    while ((pool->started == pool->count || pool->started == pool->taken + MAX_RESULTS) &&
           !stop_requested(&pool->stop))
        pthread_cond_wait(&pool->has_task, &pool->lock);
    if (!stop_requested(&pool->stop)) {
        *task = pool->tasks[pool->started];
        slot = &pool->slots[pool->started++ % MAX_RESULTS];
    }
    pthread_mutex_unlock(&pool->lock);
    return slot;
}

static void *work(void *argument) {
    struct pool *pool = argument;
    const struct pool_config *config = &pool->config;
    CLEANUP(executor_free)
    struct executor executor = {.context = &pool->context, .baseline = config->baseline};
    struct task task;
    for (struct result_slot *slot; (slot = start_next(pool, &task));) {
        struct task_context context = {&executor, &config->baseline->catalog, config->options,
                                       config->settled, &slot->result};
        struct error err;
        if (!doers[task.kind](&context, &task, &err)) {
            slot->err = memory_new(1, sizeof err);
            *slot->err = err;
        }
        pthread_mutex_lock(&pool->lock);
        slot->done = true;
        pthread_cond_signal(&pool->has_result);
        pthread_mutex_unlock(&pool->lock);
    }
    return NULL;
}

bool pool_start(struct pool **out, const struct pool_config *config, struct error *err) {
    struct pool *pool = *out = memory_new(1, sizeof *pool);
    pool->config = *config;
    pool->stop = (struct stop)STOP_INIT;
    pool->context = *config->context;
    pool->context.stop = &pool->stop;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_task, NULL);
    pthread_cond_init(&pool->has_result, NULL);
    for (; pool->thread_count < config->threads; pool->thread_count++) {
        errno = pthread_create(&pool->threads[pool->thread_count], NULL, work, pool);
        if (errno)
            return error_errno(err, "cannot start %zu jobs", config->threads);
    }
    return true;
}

size_t pool_stop(struct pool *pool) {
    stop_request(&pool->stop);
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->has_task);
    pthread_mutex_unlock(&pool->lock);
    while (pool->thread_count)
        pthread_join(pool->threads[--pool->thread_count], NULL);
    return pool->started - pool->taken;
}

void pool_destroy(struct pool *pool) {
    if (!pool)
        return;
    pool_stop(pool);
    for (size_t i = 0; i < MAX_RESULTS; i++) {
        task_result_free(&pool->slots[i].result);
        free(pool->slots[i].err);
    }
    pthread_cond_destroy(&pool->has_result);
    pthread_cond_destroy(&pool->has_task);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void pool_give(struct pool *pool, const struct task *tasks, size_t count) {
    pthread_mutex_lock(&pool->lock);
    pool->tasks = tasks;
    pool->count = count;
    pool->started = pool->taken = 0;
    pthread_cond_broadcast(&pool->has_task);
    pthread_mutex_unlock(&pool->lock);
}

bool pool_wait(struct pool *pool, uint64_t ns) {
    const struct result_slot *slot = &pool->slots[pool->taken % MAX_RESULTS];
    uint64_t until = units_host_ns() + ns;
    struct timespec when = {(time_t)(until / NS_PER_SECOND), (long)(until % NS_PER_SECOND)};
    pthread_mutex_lock(&pool->lock);
    while (!slot->done &&
           pthread_cond_clockwait(&pool->has_result, &pool->lock, CLOCK_MONOTONIC, &when) == 0)
        continue;
    bool done = slot->done;
    pthread_mutex_unlock(&pool->lock);
    return done;
}

bool pool_take(struct pool *pool, struct task_result *out, struct error *err) {
    pthread_mutex_lock(&pool->lock);
    struct result_slot *slot = &pool->slots[pool->taken++ % MAX_RESULTS];
    AUTO_FREE struct error *failure = slot->err;
    *out = slot->result;
    *slot = (struct result_slot){0};
    pthread_cond_signal(&pool->has_task);
    pthread_mutex_unlock(&pool->lock);
    if (failure)
        *err = *failure;
    return !failure;
}

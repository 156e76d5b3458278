#include "search/trial/workers.h"

#include "base/resources.h"
#include "base/units.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

#define STOP_POLL_NS (20 * NS_PER_MS)

/* A job holds a machine and a snapshot of it, and some trials use more than the unperturbed run. */
enum { JOB_MEMORY_FACTOR = 2 };

struct trial_slot {
    struct trial trial;
    bool done, ok;
    struct error err;
};

/* taken <= started <= given, and trial N is in slot N % WORKERS_MAX_TRIALS. A slot belongs to the
 * thread that started it until it is done; the lock guards everything else. */
struct workers {
    struct workers_config config;
    struct stop stop; /* our own, since the command goes on after we have been stopped */
    struct run_context context;
    pthread_t threads[WORKERS_MAX_THREADS];
    size_t thread_count;

    pthread_mutex_t lock;
    pthread_cond_t has_trial, has_result;
    uint64_t given, started, taken;
    struct trial_slot slots[WORKERS_MAX_TRIALS];
};

/* Returns NULL once the workers are stopped. */
static struct trial_slot *start_next(struct workers *workers) {
    pthread_mutex_lock(&workers->lock);
    while (workers->started == workers->given && !stop_requested(&workers->stop))
        pthread_cond_wait(&workers->has_trial, &workers->lock);
    struct trial_slot *slot = stop_requested(&workers->stop)
                                  ? NULL
                                  : &workers->slots[workers->started++ % WORKERS_MAX_TRIALS];
    pthread_mutex_unlock(&workers->lock);
    return slot;
}

static void *work(void *context) {
    struct workers *workers = context;
    const struct trial_rules *rules = workers->config.rules;
    AUTO_RUNNER struct runner *runner = NULL;
    for (struct trial_slot *slot; (slot = start_next(workers));) {
        slot->ok = (runner || runner_open(&runner, &workers->context, &rules->unperturbed->spec,
                                          &slot->err)) &&
                   trial_run(&slot->trial, rules, runner, &slot->err);
        pthread_mutex_lock(&workers->lock);
        slot->done = true;
        pthread_cond_signal(&workers->has_result);
        pthread_mutex_unlock(&workers->lock);
    }
    return NULL;
}

size_t workers_that_fit(uint64_t cpus, uint64_t free_memory, uint64_t memory_of_one) {
    uint64_t count = free_memory / (memory_of_one * JOB_MEMORY_FACTOR + 1);
    count = count < cpus ? count : cpus;
    count = count < WORKERS_MAX_THREADS ? count : WORKERS_MAX_THREADS;
    return count ?: 1;
}

size_t workers_count(uint64_t jobs) {
    if (jobs)
        return jobs < WORKERS_MAX_THREADS ? jobs : WORKERS_MAX_THREADS;
    return workers_that_fit(resources_cpus(""), resources_free_memory(""), resources_own_memory());
}

bool workers_start(struct workers **out, const struct workers_config *config, struct error *err) {
    struct workers *workers = memory_new(1, sizeof *workers);
    workers->config = *config;
    workers->stop = (struct stop)STOP_INIT;
    workers->context = *config->context;
    workers->context.stop = &workers->stop;
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->has_trial, NULL);
    pthread_cond_init(&workers->has_result, NULL);
    for (; workers->thread_count < config->count; workers->thread_count++) {
        errno = pthread_create(&workers->threads[workers->thread_count], NULL, work, workers);
        if (errno) {
            error_errno(err, "cannot start %zu jobs", config->count);
            workers_destroy(workers);
            return false;
        }
    }
    *out = workers;
    return true;
}

void workers_destroy(struct workers *workers) {
    if (!workers)
        return;
    stop_request(&workers->stop);
    pthread_mutex_lock(&workers->lock);
    pthread_cond_broadcast(&workers->has_trial);
    pthread_mutex_unlock(&workers->lock);
    for (size_t i = 0; i < workers->thread_count; i++)
        pthread_join(workers->threads[i], NULL);
    for (size_t i = 0; i < WORKERS_MAX_TRIALS; i++)
        trial_free(&workers->slots[i].trial);
    pthread_cond_destroy(&workers->has_result);
    pthread_cond_destroy(&workers->has_trial);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}

void workers_give(struct workers *workers, struct trial *trial) {
    pthread_mutex_lock(&workers->lock);
    workers->slots[workers->given++ % WORKERS_MAX_TRIALS] = (struct trial_slot){.trial = *trial};
    *trial = (struct trial){0};
    pthread_cond_signal(&workers->has_trial);
    pthread_mutex_unlock(&workers->lock);
}

bool workers_take(struct workers *workers, uint64_t deadline_ns, struct trial *out,
                  struct error *err) {
    struct trial_slot *slot = &workers->slots[workers->taken % WORKERS_MAX_TRIALS];
    if (workers->config.runner) {
        slot->ok =
            trial_run(&slot->trial, workers->config.rules, workers->config.runner, &slot->err);
        slot->done = true;
    }
    pthread_mutex_lock(&workers->lock);
    for (uint64_t now; !slot->done && !stop_requested(workers->config.context->stop) &&
                       (now = units_host_ns()) < deadline_ns;) {
        uint64_t until = now + STOP_POLL_NS;
        struct timespec when = {(time_t)(until / NS_PER_SECOND), (long)(until % NS_PER_SECOND)};
        pthread_cond_clockwait(&workers->has_result, &workers->lock, CLOCK_MONOTONIC, &when);
    }
    bool done = slot->done;
    pthread_mutex_unlock(&workers->lock);
    if (!done)
        return stop_error(err);
    pthread_mutex_lock(&workers->lock);
    workers->taken++;
    pthread_mutex_unlock(&workers->lock);
    *out = slot->trial;
    slot->trial = (struct trial){0};
    if (!slot->ok)
        *err = slot->err;
    return slot->ok;
}

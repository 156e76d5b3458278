#include "suite/suite.h"

#include "base/units.h"
#include "search/trial/workers.h"
#include "suite/planner.h"
#include "suite/pool.h"
#include "suite/task_share.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PROGRESS_INTERVAL_NS (100 * NS_PER_MS)

/* Replaying and explaining a flake takes machines too, of which a process can have only so many. */
enum { MAX_JOBS = WORKERS_MAX_THREADS - 4 };

struct suite {
    const struct run_context *context;
    const struct suite_config *config;
    struct suite_result *result;
    struct suite_options options;
    uint64_t deadline_ns, told_ns;
    struct suite_progress progress;
    bool *wanted;
    atomic_bool *settled;
    struct buffer unconfirmed; /* of struct flake, kept in case nothing better turns up */
    struct pool *pool;
};

static void suite_free(struct suite *suite) {
    pool_destroy(suite->pool);
    for (size_t i = 0; i < BUFFER_COUNT(&suite->unconfirmed, struct flake); i++)
        flake_free((struct flake *)suite->unconfirmed.data + i);
    buffer_free(&suite->unconfirmed);
    free(suite->wanted);
    free((void *)suite->settled);
}

static void tell_progress(struct suite *suite) {
    uint64_t now = units_host_ns();
    if (now - suite->told_ns < PROGRESS_INTERVAL_NS)
        return;
    suite->told_ns = now;
    suite->config->listener.progress(suite->config->listener.context, &suite->progress);
}

static void follow_baseline(void *context, size_t tests) {
    struct suite *suite = context;
    suite->progress.tests = tests;
    tell_progress(suite);
}

static bool settle(struct suite *suite, struct flake *flake, struct error *err) {
    const struct suite_listener *listener = &suite->config->listener;
    const struct baseline *baseline = &suite->result->baseline;
    suite->settled[flake->test] = true;
    return flake_keep(flake, suite->context, baseline, err) &&
           listener->flake(listener->context, baseline, flake, err);
}

static bool take_flake(struct suite *suite, struct flake *flake, struct error *err) {
    struct test_summary *test = &suite->result->tests[flake->test];
    bool was_flaky = test->is_flaky;
    test->is_flaky = true;
    suite->progress.flaky += !was_flaky;
    if (flake->is_confirmed)
        return suite->settled[flake->test] || settle(suite, flake, err);
    if (!was_flaky) {
        buffer_append(&suite->unconfirmed, flake, sizeof *flake);
        *flake = (struct flake){0};
    }
    return true;
}

/* Such a task does nothing if one of its tests is settled, which a job may have learnt too late. */
static bool is_needless(const struct suite *suite, const struct task *task) {
    for (size_t i = 0; task->kind == TASK_SIDE_BY_SIDE && i < task->test_count; i++)
        if (suite->settled[task->tests[i]])
            return true;
    return false;
}

static void add_problem(struct string_list *problems, const char *text) {
    enum { MAX_PROBLEMS = 10 };
    for (size_t i = 0; i < problems->count; i++)
        if (strcmp(problems->items[i], text) == 0)
            return;
    if (problems->count < MAX_PROBLEMS)
        string_list_add(problems, text);
}

static bool take_result(struct suite *suite, const struct task *task, struct error *err) {
    CLEANUP(task_result_free) struct task_result result;
    struct error failure;
    bool ok = pool_take(suite->pool, &result, &failure) || failure.code == ECANCELED;
    if (is_needless(suite, task))
        task_result_free(&result);
    if (result.problem)
        add_problem(&suite->result->problems, result.problem);
    const struct test_effort *efforts = (const struct test_effort *)result.efforts.data;
    for (size_t i = 0; i < BUFFER_COUNT(&result.efforts, *efforts); i++) {
        struct test_summary *test = &suite->result->tests[efforts[i].test];
        test->runs += test->is_flaky ? 0 : efforts[i].runs;
        test->causes |= test->is_flaky ? 0 : efforts[i].causes;
    }
    const uint64_t *pages = (const uint64_t *)result.pages.data;
    for (size_t i = 0; !suite->settled[task->tests[0]] && i < BUFFER_COUNT(&result.pages, *pages);
         i++)
        shared_state_add(&suite->result->baseline.shared, hash_number(task->group, pages[i]),
                         task->tests[0], true, false);
    for (size_t i = 0; i < BUFFER_COUNT(&result.flakes, struct flake); i++)
        if (!take_flake(suite, (struct flake *)result.flakes.data + i, err))
            return false;
    suite->progress.done++;
    if (!ok)
        *err = failure;
    return ok;
}

/* However short the budget, one task is done. */
static bool must_stop(struct suite *suite) {
    bool has_begun = suite->result->passes || suite->progress.done;
    if (stop_requested(suite->context->stop))
        suite->result->end = SUITE_STOPPED;
    else if (has_begun && units_host_ns() >= suite->deadline_ns)
        suite->result->end = SUITE_OUT_OF_BUDGET;
    return suite->result->end != SUITE_COMPLETE;
}

static bool do_tasks(struct suite *suite, const struct task *tasks, size_t count,
                     struct error *err) {
    struct suite_progress *progress = &suite->progress;
    progress->done = 0;
    progress->tasks = count;
    pool_give(suite->pool, tasks, count);
    bool ok = true;
    while (ok && progress->done < count && !must_stop(suite)) {
        tell_progress(suite);
        ok = !pool_wait(suite->pool, PROGRESS_INTERVAL_NS) ||
             take_result(suite, &tasks[progress->done], err);
    }
    if (ok && progress->done == count)
        return true;
    for (size_t left = pool_stop(suite->pool); ok && left > 0; left--)
        ok = take_result(suite, &tasks[progress->done], err);
    return ok;
}

static bool is_all_settled(const struct suite *suite) {
    const struct test_catalog *catalog = &suite->result->baseline.catalog;
    for (size_t i = 0; i < catalog->count; i++)
        if (suite->wanted[i] && !suite->settled[i] && catalog->tests[i].outcome != TEST_SKIPPED)
            return false;
    return true;
}

static bool do_passes(struct suite *suite, struct error *err) {
    const struct suite_config *config = suite->config;
    struct suite_result *result = suite->result;
    size_t threads = workers_count(config->jobs);
    struct pool_config pool = {suite->context, &result->baseline, &suite->options, suite->settled,
                               threads < MAX_JOBS ? threads : MAX_JOBS};
    if (!pool_start(&suite->pool, &pool, err))
        return false;
    while ((config->budget_ns || result->passes < PLANNER_DEFAULT_PASSES) &&
           !is_all_settled(suite) && !must_stop(suite)) {
        AUTO_BUFFER struct buffer tasks = {0};
        planner_plan(&tasks, &result->baseline, &suite->options, result->passes);
        if (!tasks.size && result->passes)
            break;
        suite->progress.pass = result->passes + 1;
        size_t count =
            task_share_keep(&tasks, config->shard, &result->baseline.catalog, result->passes);
        if (!do_tasks(suite, (const struct task *)tasks.data, count, err))
            return false;
        result->passes += result->end == SUITE_COMPLETE;
    }
    pool_stop(suite->pool);
    return true;
}

static void choose_tests(struct suite *suite) {
    struct test_catalog *catalog = &suite->result->baseline.catalog;
    AUTO_FREE struct named_test *names = memory_new(catalog->count + 1, sizeof *names);
    CLEANUP(string_list_free) struct string_list unknown = {0};
    bool has_any = false;
    suite->result->tests = memory_new(catalog->count + 1, sizeof *suite->result->tests);
    suite->options.wanted = suite->wanted = memory_new(catalog->count + 1, sizeof *suite->wanted);
    suite->settled = memory_new(catalog->count + 1, sizeof *suite->settled);
    for (size_t i = 0; i < catalog->count; i++)
        names[i] = (struct named_test){catalog->groups[catalog->tests[i].group].name,
                                       catalog->tests[i].name};
    only_choose_tests(suite->config->only, names, catalog->count, suite->wanted, &unknown);
    for (size_t i = 0; i < catalog->count; i++) {
        suite->result->tests[i] = (struct test_summary){suite->wanted[i], .runs = 1};
        has_any |= suite->wanted[i];
    }
    for (size_t i = 0; i < unknown.count; i++) {
        AUTO_FREE char *text = memory_format(
            "%s failed in the report of --only, but is not among the tests", unknown.items[i]);
        string_list_add(&catalog->problems, text);
    }
    if (catalog->count && !has_any && !unknown.count)
        string_list_add(&catalog->problems, "no test's name matches --only");
}

bool suite_run(struct suite_result *out, const struct run_context *context,
               const struct suite_config *config, struct error *err) {
    *out = (struct suite_result){0};
    CLEANUP(suite_free) struct suite suite = {context, config, out, .options = config->options};
    if (!config->budget_ns ||
        __builtin_add_overflow(units_host_ns(), config->budget_ns, &suite.deadline_ns))
        suite.deadline_ns = UINT64_MAX;
    if (!baseline_make(&out->baseline, context, config->spec,
                       (struct baseline_listener){follow_baseline, &suite}, err))
        return false;
    choose_tests(&suite);
    if (!config->listener.baseline(config->listener.context, &out->baseline, err) ||
        (!config->defers && !do_passes(&suite, err)))
        return false;
    struct flake *flakes = (struct flake *)suite.unconfirmed.data;
    for (size_t i = 0; i < BUFFER_COUNT(&suite.unconfirmed, *flakes); i++)
        if (!suite.settled[flakes[i].test] && !settle(&suite, &flakes[i], err))
            return false;
    return true;
}

void suite_result_free(struct suite_result *result) {
    baseline_free(&result->baseline);
    free(result->tests);
    string_list_free(&result->problems);
    *result = (struct suite_result){0};
}

#include "suite/test_search.h"

#include <errno.h>

unsigned test_search_causes(const struct test_case *test, const struct suite_options *options) {
    unsigned causes = 0;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (options->varies[cause] && (cause_type(cause)->acts_on & test->features))
            causes |= 1U << cause;
    return causes;
}

static void note_cause(void *varied, uint64_t number, enum cause cause,
                       const struct run_record *record UNUSED, bool is_kept UNUSED) {
    if (number)
        *(unsigned *)varied |= 1U << cause;
}

static bool search(const struct task_context *context, const struct task *task,
                   const struct test_run *run, unsigned causes, struct flake *out,
                   struct error *err) {
    const struct suite_options *options = context->options;
    struct executor *executor = context->executor;
    AUTO_SPEC struct run_spec spec;
    unsigned varied = 0;
    if (!executor_prepare(executor, run, &spec, err))
        return false;
    struct search_config config = {
        .spec = &spec,
        .seed = options->seed + task->number,
        .strategy = options->strategy,
        .causes.listed_in_all = task->trials,
        .shard = task->shard,
        .narrow = options->narrows,
        .cut_off = options->cuts_off,
        .runner_threads = &context->catalog->groups[task->group].runner_threads,
        .code = &context->catalog->groups[task->group].code,
        .listener = {.run = note_cause, .context = &varied},
    };
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        config.causes.listed[cause] = causes >> cause & 1;
    out->start = (struct position){executor->snapshot.at.step, executor->snapshot.at.after_step};
    bool ok = search_run_from(&out->runs, executor->runner, &executor->snapshot, &config, err);
    for (size_t i = 0; out->runs.tried && i < task->test_count; i++)
        task_add_effort(context, task->tests[i], out->runs.tried - 1, varied);
    /* To fail in two ways is not to be flaky. */
    out->runs.found &= out->runs.unperturbed_verdict.passed != out->runs.different.verdict.passed;
    out->is_confirmed = true;
    return ok && (out->runs.end != SEARCH_STOPPED || stop_error(err));
}

static bool search_one(const struct task_context *context, const struct task *task,
                       struct flake *flake, struct error *err) {
    const struct test_case *test = &context->catalog->tests[task->tests[0]];
    struct test_run run = {task->group, test->span.step, .until = UNTIL_TEST, task->tests[0]};
    flake->test = run.test;
    return !task_wants(context, run.test) ||
           search(context, task, &run, test_search_causes(test, context->options), flake, err);
}

struct culprit_search {
    const struct test_catalog *catalog;
    size_t group, failed, running;
};

static bool find_failure(void *context, uint64_t index UNUSED, const struct event *event) {
    struct culprit_search *search = context;
    struct test_mark mark;
    if (!test_mark_of_event(&mark, event))
        return true;
    size_t test = test_catalog_find_test(search->catalog, search->group, mark.name);
    if (mark.kind == TEST_MARK_BEGIN)
        search->running = test;
    if (mark.kind == TEST_MARK_END && test_outcome_of(&mark) == TEST_FAILED)
        search->failed = test;
    return search->failed == NO_TEST;
}

static bool search_side_by_side(const struct task_context *context, const struct task *task,
                                struct flake *flake, struct error *err) {
    struct test_run run = {task->group,
                           context->catalog->groups[task->group].span.step,
                           {task->tests, task->test_count, .side_by_side = true},
                           .until = UNTIL_GROUP};
    bool is_wanted = false;
    for (size_t i = 0; i < task->test_count; i++) {
        if (context->settled[task->tests[i]])
            return true; /* its own failure would be all that is found */
        is_wanted |= task_wants(context, task->tests[i]);
    }
    bool ok = !is_wanted || search(context, task, &run, 1U << CAUSE_SCHEDULE, flake, err);
    struct search_result *runs = &flake->runs;
    if (ok && is_wanted && !runs->found && !runs->unperturbed_verdict.passed) {
        /* They fail together whatever the schedule, so the passing run is of one after another. */
        AUTO_FREE char *request = test_run_request(&run, context->catalog);
        run.selection.side_by_side = false;
        flake_free(flake);
        flake->is_confirmed = true;
        ok = flake_record(flake, context->executor, &run, CAUSE_ORDER,
                          &(struct perturbation){.tests = request}, false, err);
    }
    if (!runs->found)
        return ok;
    struct culprit_search culprit = {context->catalog, task->group, NO_TEST, task->tests[0]};
    AUTO_TRACE struct trace *trace = NULL;
    if (!record_open_trace(&trace, context->executor->context->store, flake_failing_run(flake),
                           err) ||
        !trace_visit(trace, trace_query_kinds(event_kind_bit(EVENT_MARK)), find_failure, &culprit,
                     err))
        return runs->found = false;
    flake->test = culprit.failed == NO_TEST ? culprit.running : culprit.failed;
    flake->is_side_by_side = true;
    runs->found = flake->test != NO_TEST && task_wants(context, flake->test);
    for (size_t i = 0; i < task->test_count; i++)
        if (task->tests[i] != flake->test)
            buffer_append(&flake->polluters, &task->tests[i], sizeof(size_t));
    return ok;
}

bool test_search_run(const struct task_context *context, const struct task *task,
                     struct error *err) {
    CLEANUP(flake_free) struct flake flake = {0};
    bool ok = task->kind == TASK_SEARCH ? search_one(context, task, &flake, err)
                                        : search_side_by_side(context, task, &flake, err);
    task_add_flake(context, &flake);
    return ok;
}

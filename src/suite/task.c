#include "suite/task.h"

bool task_is_needless(const struct task *task, const atomic_bool *settled) {
    for (size_t i = 0; i < task->test_count; i++)
        if ((task->kind == TASK_SIDE_BY_SIDE || task->kind == TASK_FIXTURES) &&
            settled[task->tests[i]])
            return true;
    return false;
}

bool task_wants(const struct task_context *context, size_t test) {
    const bool *wanted = context->options->wanted;
    return !context->settled[test] && (!wanted || wanted[test]);
}

bool task_sees_change(const struct task_context *context, struct test_ending ending) {
    enum test_outcome usual = context->catalog->tests[ending.test].outcome;
    const struct suite_options *options = context->options;
    return !options->settled_before[ending.test] &&
           (!options->wanted || options->wanted[ending.test]) &&
           ((usual == TEST_PASSED && ending.outcome == TEST_FAILED) ||
            (usual == TEST_FAILED && ending.outcome == TEST_PASSED));
}

void task_add_effort(const struct task_context *context, size_t test, uint64_t runs,
                     unsigned causes) {
    buffer_append(&context->result->efforts, &(struct test_effort){test, runs, causes},
                  sizeof(struct test_effort));
}

bool task_run(const struct task_context *context, const struct test_run *run, unsigned causes,
              struct test_log *log, struct error *err) {
    if (!executor_run(context->executor, run, log, err))
        return false;
    size_t count = 0;
    const struct test_ending *endings = test_log_endings(log, &count);
    for (size_t i = 0; i < count; i++)
        task_add_effort(context, endings[i].test, 1, causes);
    return true;
}

void task_add_flake(const struct task_context *context, struct flake *flake) {
    if (flake->runs.found)
        buffer_append(&context->result->flakes, flake, sizeof *flake);
    else
        flake_free(flake);
    *flake = (struct flake){0};
}

void task_result_free(struct task_result *result) {
    for (size_t i = 0; i < BUFFER_COUNT(&result->flakes, struct flake); i++)
        flake_free((struct flake *)result->flakes.data + i);
    buffer_free(&result->efforts);
    buffer_free(&result->flakes);
    buffer_free(&result->pages);
}

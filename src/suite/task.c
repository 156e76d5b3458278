#include "suite/task.h"

#include <stdlib.h>
#include <string.h>

bool task_wants(const struct task_context *context, size_t test) {
    const bool *wanted = context->options->wanted;
    return !context->settled[test] && (!wanted || wanted[test]);
}

bool task_sees_change(const struct task_context *context, struct test_ending ending) {
    enum test_outcome usual = context->catalog->tests[ending.test].outcome;
    return task_wants(context, ending.test) &&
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
    if (log->stray_name && !context->result->problem)
        context->result->problem = memory_format(
            "%s does not fail in the first run, but does with another %s: %.*s", log->stray_name,
            run->selection.count ? "order of the tests" : "seed, date or directory order",
            (int)strcspn(log->stray_message, "\n"), log->stray_message);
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
    free(result->problem);
    result->problem = NULL;
}

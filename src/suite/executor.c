#include "suite/executor.h"

#include <inttypes.h>
#include <stdlib.h>

/* Executing less than this costs no more than loading a keyframe. */
#define KEYFRAME_WORTHY_MOMENTS 200000000ULL

/* As for a trial. */
enum { HANG_FACTOR = 10 };
#define HANG_MARGIN 3000000000ULL

void executor_free(struct executor *executor) {
    runner_destroy(executor->runner);
    prefix_snapshot_free(&executor->snapshot);
}

static const struct keyframe *last_keyframe_before(const struct keyframes *list, uint64_t step) {
    for (size_t i = list->count; i-- > 0;)
        if (list->items[i].step < step)
            return &list->items[i];
    return NULL;
}

/* A keyframe that is damaged, or that another command has dropped, costs only time. */
static bool go_near(struct executor *executor, uint64_t step, struct error *err) {
    const struct run_spec *spec = &executor->baseline->recording.record.spec;
    const struct prefix_snapshot *snapshot = &executor->snapshot;
    const struct keyframe *keyframe = last_keyframe_before(&executor->baseline->keyframes, step);
    bool is_behind = !prefix_snapshot_is_empty(snapshot) && snapshot->at.step < step;
    uint64_t reached = is_behind ? snapshot->at.moment : 0;
    if (keyframe && keyframe->moment > reached + KEYFRAME_WORTHY_MOMENTS) {
        if (runner_load(executor->runner, spec, keyframe, err))
            return true;
        is_behind = false;
    }
    return runner_rewind(executor->runner,
                         &(struct run_request){spec, .from = is_behind ? snapshot : NULL}, err);
}

static bool move_snapshot(struct executor *executor, uint64_t step, struct error *err) {
    const struct run_spec *spec = &executor->baseline->recording.record.spec;
    struct machine_result result;
    if (!prefix_snapshot_is_empty(&executor->snapshot) && executor->snapshot.at.step == step)
        return true;
    if ((!executor->runner && !runner_open(&executor->runner, executor->context, spec, err)) ||
        !go_near(executor, step, err) ||
        !runner_advance(executor->runner, &(struct run_request){.spec = spec},
                        (struct run_limit){step, ENGINE_NO_LIMIT}, &result, err))
        return false;
    prefix_snapshot_retake(&executor->snapshot, runner_machine(executor->runner), &result);
    return true;
}

char *test_run_request(const struct test_run *run, const struct test_catalog *catalog) {
    const struct test_group *group = &catalog->groups[run->group];
    const struct selection *selection = &run->selection;
    AUTO_BUFFER struct buffer lines = {0};
    if (selection->count)
        buffer_format(&lines, "%s\t%" PRIu64 "\t%s\n",
                      selection->side_by_side ? "together" : "order", selection->attempt,
                      group->name);
    for (size_t i = 0; i < selection->count; i++)
        buffer_format(&lines, "%s\n", catalog->tests[selection->tests[i]].name);
    const char *name = run->until == UNTIL_TEST ? catalog->tests[run->test].name : group->name;
    return test_request_format(group->pid, run->until, name, (const char *)lines.data);
}

bool executor_prepare(struct executor *executor, const struct test_run *run, struct run_spec *out,
                      struct error *err) {
    *out = (struct run_spec){0};
    if (!move_snapshot(executor, run->step, err))
        return false;
    AUTO_FREE char *request = test_run_request(run, &executor->baseline->catalog);
    struct machine_position at = executor->snapshot.at;
    spec_copy(out, &executor->baseline->recording.record.spec);
    forks_add(&out->forks, &(struct fork_point){at.step, at.after_step, at.moment,
                                                .has_seed = run->has_seed, .seed = run->seed,
                                                .variation = run->variation, .tests = request});
    return true;
}

struct log_writer {
    const struct test_catalog *catalog;
    uint32_t pid;
    size_t group, running; /* each may be NO_TEST */
    struct test_log *log;
};

static void add_ending(struct test_log *log, size_t test, enum test_outcome outcome) {
    if (test != NO_TEST)
        buffer_append(&log->endings, &(struct test_ending){test, outcome},
                      sizeof(struct test_ending));
}

static bool log_event(void *context, const struct event *event, struct error *err UNUSED) {
    struct log_writer *writer = context;
    struct test_mark mark;
    if (event->pid != writer->pid || !test_mark_of_event(&mark, event))
        return true;
    if (mark.kind == TEST_MARK_GROUP)
        writer->group = test_catalog_find_group(writer->catalog, event->pid, mark.name);
    if (mark.kind != TEST_MARK_BEGIN && mark.kind != TEST_MARK_END)
        return true;
    size_t test = test_catalog_find_test(writer->catalog, writer->group, mark.name);
    writer->running = mark.kind == TEST_MARK_BEGIN ? test : NO_TEST;
    if (mark.kind != TEST_MARK_END)
        return true;
    add_ending(writer->log, test, test_outcome_of(&mark));
    if (test == NO_TEST && test_outcome_of(&mark) == TEST_FAILED && !writer->log->stray_name) {
        writer->log->stray_name = event_part_copy(mark.name);
        writer->log->stray_message = event_part_copy(mark.message);
    }
    return true;
}

bool executor_run(struct executor *executor, const struct test_run *run, struct test_log *out,
                  struct error *err) {
    const struct test_catalog *catalog = &executor->baseline->catalog;
    const struct test_group *group = &catalog->groups[run->group];
    struct log_writer writer = {catalog, group->pid, run->group, NO_TEST, out};
    AUTO_SPEC struct run_spec spec;
    struct machine_result result;
    test_log_free(out);
    if (!executor_prepare(executor, run, &spec, err))
        return false;
    uint64_t limit =
        executor->snapshot.at.moment + group->process.moments * HANG_FACTOR + HANG_MARGIN;
    struct run_request request = {&spec, {log_event, &writer}, limit, .from = &executor->snapshot};
    if (!runner_execute(executor->runner, &request, &result, err))
        return false;
    out->was_cut_off = result.stop == MACHINE_PAUSED;
    add_ending(out, writer.running, TEST_FAILED);
    return true;
}

enum test_outcome test_log_outcome(const struct test_log *log, size_t test) {
    size_t count = 0;
    const struct test_ending *endings = test_log_endings(log, &count);
    for (size_t i = 0; i < count; i++)
        if (endings[i].test == test)
            return endings[i].outcome;
    return TEST_NOT_RUN;
}

void test_log_free(struct test_log *log) {
    buffer_free(&log->endings);
    free(log->stray_name);
    free(log->stray_message);
    *log = (struct test_log){0};
}

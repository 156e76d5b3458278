#include "suite/baseline.h"

#include "machine/moment.h"
#include "search/analysis/features.h"
#include "store/claim.h"
#include "suite/clock_reads.h"

#include <stdlib.h>
#include <string.h>

struct open_test {
    size_t index;
    uint32_t first_thread; /* of those that are not the runner's, or 0 */
    uint32_t first_process;
    bool has_processes; /* more than that one has run */
};

struct process_history {
    uint32_t parent;
    struct run_span start; /* of its latest program */
    size_t group;          /* the latest that it opened, or NO_TEST */
};

struct cataloguer {
    struct baseline *baseline;
    const struct run_spec *spec;
    struct baseline_listener listener;
    unsigned unseen_features; /* which this run's engine does not show, so any test may have */
    struct run_span now;
    struct buffer open; /* of struct open_test */
    struct clock_reads clock_reads;
    struct buffer processes;
    struct u64_map by_pid; /* one more than the index */
};

static void cataloguer_free(struct cataloguer *self) {
    buffer_free(&self->open);
    clock_reads_free(&self->clock_reads);
    buffer_free(&self->processes);
    u64_map_free(&self->by_pid);
}

/* The result is good until the next call. */
static struct process_history *process_of(struct cataloguer *self, uint32_t pid) {
    uint64_t *number = u64_map_at(&self->by_pid, pid);
    if (!*number) {
        struct process_history process = {.start = self->now, .group = NO_TEST};
        buffer_append(&self->processes, &process, sizeof process);
        *number = BUFFER_COUNT(&self->processes, process);
    }
    return (struct process_history *)self->processes.data + *number - 1;
}

/* A span holds its start until this turns that into its length. */
static void close_span(struct run_span *span, const struct cataloguer *self) {
    span->moments = self->now.moments - span->moments;
    span->virtual_ns = self->now.virtual_ns - span->virtual_ns;
}

static struct open_test *open_tests(const struct cataloguer *self, size_t *count) {
    *count = BUFFER_COUNT(&self->open, struct open_test);
    return (struct open_test *)self->open.data;
}

/* Returns whether it was open. `out` may be NULL. */
static bool forget_open_test(struct cataloguer *self, size_t index, struct open_test *out) {
    size_t count = 0;
    struct open_test *open = open_tests(self, &count);
    for (size_t i = 0; i < count; i++) {
        if (open[i].index == index) {
            if (out)
                *out = open[i];
            open[i] = open[count - 1];
            buffer_truncate(&self->open, (count - 1) * sizeof *open);
            return true;
        }
    }
    return false;
}

static void note_activity(struct cataloguer *self, uint32_t pid, uint32_t tid, unsigned features) {
    struct test_catalog *catalog = &self->baseline->catalog;
    size_t count = 0;
    struct open_test *open = open_tests(self, &count);
    for (size_t i = 0; tid && i < count; i++) {
        struct test_case *test = &catalog->tests[open[i].index];
        if (is_runner_thread(&catalog->groups[test->group].runner_threads, pid, tid))
            continue;
        open[i].first_thread = open[i].first_thread ?: tid;
        open[i].first_process = open[i].first_process ?: pid;
        open[i].has_processes |= pid != open[i].first_process;
        clock_reads_add(&self->clock_reads, open[i].index, features);
        test->features |=
            (features & ~CLOCK_FEATURES) | (tid != open[i].first_thread ? FEATURE_THREADS : 0);
    }
}

static void note_file(struct cataloguer *self, const struct event *event, bool changes) {
    size_t count = 0;
    const struct open_test *open = open_tests(self, &count);
    uint64_t path = hash_bytes(0, event->data, strnlen((const char *)event->data, event->size));
    for (size_t i = 0; i < count; i++) {
        size_t group = self->baseline->catalog.tests[open[i].index].group;
        shared_state_add(&self->baseline->shared, hash_number(path, group), open[i].index, changes,
                         true);
    }
}

static void open_group(struct cataloguer *self, uint32_t pid, const struct test_mark *mark) {
    struct test_catalog *catalog = &self->baseline->catalog;
    size_t index = test_catalog_add_group(catalog, pid, mark);
    struct test_group *group = &catalog->groups[index];
    struct process_history *process = process_of(self, pid);
    group->span = self->now;
    group->process = process->start;
    group->is_first_in_process = process->group == NO_TEST;
    process->group = index;
    /* Whatever started the process is a part of the runner. */
    while ((pid = process_of(self, pid)->parent) &&
           (*u64_map_at(&group->runner_threads, runner_process_key(pid)))++ == 0)
        continue;
}

static void add_runner_threads(struct test_group *group, struct event_part list) {
    AUTO_FREE char *copy = event_part_copy(list);
    uint64_t tid = 0;
    for (char *rest = copy; rest;)
        if (text_parse_number(strsep(&rest, " "), &tid))
            *u64_map_at(&group->runner_threads, (uint32_t)tid) = 1;
}

/* A test that begins again, as one of Go's does after it has paused, is known by its last start. */
static void begin_test(struct cataloguer *self, size_t group, const struct event *event,
                       const struct test_mark *mark) {
    struct test_catalog *catalog = &self->baseline->catalog;
    size_t index = test_catalog_add_test(catalog, group, mark->name);
    struct test_case *test = &catalog->tests[index];
    if (test->outcome != TEST_NOT_RUN)
        return;
    forget_open_test(self, index, NULL);
    free(test->place);
    test->place = event_part_copy(mark->place);
    test->is_parallel = test_mark_has(mark, "parallel");
    test->is_pinned = test_mark_has(mark, "pinned");
    test->span = self->now;
    test->features = self->unseen_features;
    buffer_append(&self->open, &(struct open_test){.index = index}, sizeof(struct open_test));
    note_activity(self, event->pid, event->tid, 0);
}

static void end_test(struct cataloguer *self, size_t index, const struct test_mark *mark) {
    struct open_test open;
    if (!forget_open_test(self, index, &open))
        return;
    struct test_case *test = &self->baseline->catalog.tests[index];
    struct test_group *group = &self->baseline->catalog.groups[test->group];
    if (!group->setup_moments && !group->is_done)
        group->setup_moments = self->now.moments - group->span.moments;
    close_span(&test->span, self);
    test->outcome = test_outcome_of(mark);
    test->has_parallel_parts = test_mark_has(mark, "parallel");
    if (test_mark_has(mark, "concurrent"))
        test->features |= FEATURE_THREADS;
    /* An agent can answer only for its own runtime. */
    if (test_mark_has(mark, "serial") && !open.has_processes) {
        test->features &= ~(FEATURE_THREADS | FEATURE_SLEEPS);
        clock_reads_forget_elapsed_time(&self->clock_reads, index);
    }
    if (test->outcome == TEST_FAILED) {
        test->failure_place = event_part_copy(mark->place);
        test->failure = event_part_copy(mark->message);
    }
}

static void take_mark(struct cataloguer *self, const struct event *event,
                      const struct test_mark *mark) {
    struct test_catalog *catalog = &self->baseline->catalog;
    size_t index = process_of(self, event->pid)->group;
    if (mark->kind == TEST_MARK_GROUP) {
        open_group(self, event->pid, mark);
    } else if (mark->kind == TEST_MARK_PROBLEM) {
        AUTO_FREE char *text = event_part_copy(mark->name);
        string_list_add(&catalog->problems, text);
    } else if (index == NO_TEST || catalog->groups[index].is_done) {
        return;
    } else if (mark->kind == TEST_MARK_BEGIN) {
        begin_test(self, index, event, mark);
    } else if (mark->kind == TEST_MARK_END) {
        end_test(self, test_catalog_find_test(catalog, index, mark->name), mark);
    } else if (mark->kind == TEST_MARK_RUNNER_THREADS) {
        add_runner_threads(&catalog->groups[index], mark->name);
    } else if (mark->kind == TEST_MARK_CODE) {
        code_map_add(&catalog->groups[index].code, mark->value, mark->name);
    } else if (mark->kind == TEST_MARK_DONE) {
        catalog->groups[index].is_done = true;
        close_span(&catalog->groups[index].span, self);
    }
}

/* `how` follows the words "the test did not end, since". */
static void end_process(struct cataloguer *self, uint32_t pid, const char *how) {
    struct test_catalog *catalog = &self->baseline->catalog;
    if (process_of(self, pid)->group == NO_TEST)
        return;
    process_of(self, pid)->group = NO_TEST;
    AUTO_FREE char *message = memory_format("the test did not end, since %s", how);
    struct test_mark end = {TEST_MARK_END, event_part_of("fail"), event_part_of(""),
                            .message = event_part_of(message)};
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->groups[catalog->tests[i].group].pid == pid)
            end_test(self, i, &end);
    for (size_t i = 0; i < catalog->group_count; i++) {
        struct test_group *group = &catalog->groups[i];
        if (group->pid == pid)
            close_span(&group->process, self);
        if (group->pid == pid && !group->is_done)
            close_span(&group->span, self);
    }
}

static void take_exit(struct cataloguer *self, const struct event *event) {
    char outcome[OUTCOME_TEXT_SIZE];
    AUTO_FREE char *how =
        memory_format("its process ended with %s",
                      outcome_format(outcome_of_wait_status((int)event->values[0]), outcome));
    end_process(self, event->pid, how);
}

static bool take_event(void *context, const struct event *event, struct error *err UNUSED) {
    struct cataloguer *self = context;
    struct test_mark mark;
    self->now = (struct run_span){
        event->step, moment_of(self->spec->cpu_model, event->step, event->instructions),
        event->virtual_ns};
    note_activity(self, event->pid, event->tid, features_of_event(event));
    if (test_mark_of_event(&mark, event))
        take_mark(self, event, &mark);
    else if (event->kind == EVENT_SWITCH)
        note_activity(self, (uint32_t)event->values[0], (uint32_t)event->values[1], 0);
    else if (event->kind == EVENT_FORK && event->values[0] != event->pid)
        process_of(self, (uint32_t)event->values[0])->parent = event->pid;
    else if (event->kind == EVENT_EXEC)
        process_of(self, event->pid)->start = self->now;
    else if (event->kind == EVENT_EXIT && event->values[1])
        take_exit(self, event);
    else if (event->kind == EVENT_OPEN || event->kind == EVENT_READ)
        note_file(self, event, false);
    else if (event->kind == EVENT_WRITE || event->kind == EVENT_CREATE ||
             event->kind == EVENT_UNLINK || event->kind == EVENT_RENAME)
        note_file(self, event, true);
    self->listener.progress(self->listener.context, self->baseline->catalog.count);
    return true;
}

static void take_call(void *context, const struct engine *engine UNUSED,
                      const struct followed_thread *thread,
                      const struct engine_registers *registers) {
    note_activity(context, thread->pid, thread->tid, features_of_call(registers));
}

static bool wants_clock_reads(void *context) {
    const struct cataloguer *self = context;
    size_t count = 0;
    const struct open_test *open = open_tests(self, &count);
    for (size_t i = 0; i < count; i++)
        if (!clock_reads_are_many(&self->clock_reads, open[i].index))
            return true;
    return false;
}

static void take_clock_read(void *context, const struct followed_thread *thread, unsigned clock) {
    note_activity(context, thread->pid, thread->tid, features_of_clock(clock));
}

static void end_run(struct cataloguer *self) {
    const struct test_catalog *catalog = &self->baseline->catalog;
    char outcome[OUTCOME_TEXT_SIZE];
    AUTO_FREE char *how =
        memory_format("the run ended with %s",
                      outcome_format(self->baseline->recording.record.ending.outcome, outcome));
    for (size_t i = 0; i < catalog->group_count; i++)
        end_process(self, catalog->groups[i].pid, how);
}

bool baseline_make(struct baseline *out, const struct run_context *context,
                   const struct run_spec *spec, struct baseline_listener listener,
                   struct error *err) {
    *out = (struct baseline){0};
    CLEANUP(cataloguer_free)
    struct cataloguer cataloguer = {out, spec, listener,
                                    .unseen_features = spec_capabilities(spec).holds_anywhere
                                                           ? 0
                                                           : ALL_FEATURES & ~FEATURE_THREADS};
    struct machine_observer observer = {.system_call = take_call,
                                        .context = &cataloguer,
                                        .wants_clock_reads = wants_clock_reads,
                                        .clock_read = take_clock_read};
    AUTO_RUNNER struct runner *runner = NULL;
    AUTO_KEYFRAMER struct keyframer *keyframer =
        keyframer_create(context->store, context->keyframe_interval_ns);
    struct run_request request = {
        spec, {take_event, &cataloguer}, .observers = {&observer}, .keyframer = keyframer};
    store_claim(context->store, CLAIM_PAGES, NULL);
    bool ok = runner_create(&runner, context, spec, err) &&
              recording_make(&out->recording, runner, &request, err) &&
              recording_keep(&out->recording, context->store, true, err);
    out->recording.keyframer = NULL;
    if (!ok)
        return false;
    end_run(&cataloguer);
    clock_reads_finish(&cataloguer.clock_reads, &out->catalog);
    return keyframes_load(&out->keyframes, context->store, &out->recording.record.id, UINT64_MAX,
                          err);
}

void baseline_free(struct baseline *baseline) {
    recording_free(&baseline->recording);
    keyframes_free(&baseline->keyframes);
    test_catalog_free(&baseline->catalog);
    shared_state_free(&baseline->shared);
}

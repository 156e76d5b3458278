#include "tests/machine/fixture.h"

#include "base/file.h"

#include <string.h>

enum { KERNEL, INIT, FULL_IMAGE, BARE_IMAGE, FILE_COUNT };
enum { MODEL_COUNT = TIME_MODEL_MAX_SHIFT - TIME_MODEL_MIN_SHIFT + 2 };

static struct mapped_file files[FILE_COUNT];
static struct observed latest;

static struct shared_machine {
    struct machine *machine;
    struct buffer ready;
} shared[MODEL_COUNT];

int fixture_open(void **state UNUSED) {
    static const char *const paths[FILE_COUNT] = {
        BUILD_ROOT "/guest/kernel",
        BUILD_ROOT "/guest/init",
        BUILD_ROOT "/tests/guest/full.erofs",
        BUILD_ROOT "/tests/guest/bare.erofs",
    };
    struct error err;
    for (size_t i = 0; i < FILE_COUNT; i++)
        assert_ok(file_map(&files[i], paths[i], &err), &err);
    return 0;
}

int fixture_close(void **state UNUSED) {
    for (size_t i = 0; i < MODEL_COUNT; i++) {
        machine_destroy(shared[i].machine);
        buffer_free(&shared[i].ready);
    }
    for (size_t i = 0; i < FILE_COUNT; i++)
        file_unmap(&files[i]);
    observed_free(&latest);
    return 0;
}

static struct machine_bytes bytes_of(int file) {
    return (struct machine_bytes){files[file].data, files[file].size};
}

struct machine_bytes fixture_kernel(void) {
    return bytes_of(KERNEL);
}

struct machine_bytes fixture_init(void) {
    return bytes_of(INIT);
}

struct machine_bytes fixture_image(bool bare) {
    return bytes_of(bare ? BARE_IMAGE : FULL_IMAGE);
}

struct machine *fixture_boot(struct time_model model, uint64_t stress_seed) {
    struct machine_config config = {
        .memory_size = FIXTURE_MEMORY, .time_model = model, .stress_seed = stress_seed};
    struct machine *machine = NULL;
    struct error err;
    assert_ok(machine_create(&machine, &config, &err), &err);
    assert_ok(machine_boot(machine, fixture_kernel(), fixture_init(), &err), &err);
    return machine;
}

struct machine *fixture_ready(struct time_model model) {
    struct shared_machine *one =
        &shared[model.kind == TIME_MODEL_STEPS ? 0 : 1 + model.shift - TIME_MODEL_MIN_SHIFT];
    if (!one->machine) {
        one->machine = fixture_boot(model, 0);
        machine_save(one->machine, &one->ready);
    }
    struct error err;
    struct machine_bytes ready = {one->ready.data, one->ready.size};
    assert_ok(machine_load(one->machine, ready, &err), &err);
    return one->machine;
}

void fixture_give(struct machine *machine, const struct trial *trial) {
    struct machine_image root = {.bytes = fixture_image(trial->bare)};
    struct machine_job job = trial->job;
    if (!job.images) {
        job.images = &root;
        job.image_count = 1;
    }
    job.cores = job.cores ?: 1;
    job.epoch = job.epoch ?: FIXTURE_EPOCH;
    job.timeout_ns = job.timeout_ns ?: 3600 * NS_PER_SECOND;
    struct error err;
    assert_ok(machine_set_job(machine, &job, &err), &err);
    assert_ok(machine_set_schedule(machine, &trial->schedule, &err), &err);
}

static bool note_event(void *context, const struct event *event, struct error *err UNUSED) {
    struct observed *seen = context;
    if (event->kind == EVENT_OUTPUT)
        buffer_append(event->values[0] == EVENT_STANDARD_OUTPUT ? &seen->out : &seen->err,
                      event->data, event->size);

    size_t start = seen->events.size;
    buffer_format(&seen->events, "%u %s %ld %ld %ld ", event->tid, event_layout(event->kind)->name,
                  event->values[0], event->values[1], event->values[2]);
    for (size_t i = 0; i < event->size; i++)
        buffer_append(&seen->events, event->data[i] ? &event->data[i] : (const uint8_t *)"|", 1);
    buffer_append(&seen->events, "\n", 1);

    const uint64_t place[] = {event->step, event->instructions, event->virtual_ns, event->pid};
    hasher_add(&seen->history, place, sizeof place);
    hasher_add(&seen->history, seen->events.data + start, seen->events.size - start);
    if (event->kind == EVENT_INPUT) /* which would come between the events that tests look for */
        buffer_truncate(&seen->events, start);
    return true;
}

void fixture_observe(struct machine *machine, uint64_t limit, struct observed *seen) {
    if (!seen->events.data) {
        hasher_init(&seen->history);
        buffer_extend(&seen->out, 0);
        buffer_extend(&seen->err, 0);
        buffer_extend(&seen->events, 0);
    }
    struct machine_sink sink = {note_event, seen};
    struct error err;
    assert_ok(machine_run(machine, &sink, limit, &seen->result, &err), &err);
    seen->hash = machine_hash(machine);
}

void observed_free(struct observed *seen) {
    buffer_free(&seen->out);
    buffer_free(&seen->err);
    buffer_free(&seen->events);
    *seen = (struct observed){0};
}

const struct observed *run_trial(struct trial trial) {
    struct machine *machine = fixture_ready(trial.model);
    fixture_give(machine, &trial);
    observed_free(&latest);
    fixture_observe(machine, ENGINE_NO_LIMIT, &latest);
    assert_int_equal(latest.result.stop, MACHINE_ENDED);
    return &latest;
}

void assert_outcome(const struct observed *seen, const char *outcome) {
    char found[OUTCOME_TEXT_SIZE];
    if (strcmp(outcome_format(seen->result.outcome, found), outcome) != 0)
        print_error("%s\n%s%s", seen->result.message, seen->out.data, seen->err.data);
    assert_string_equal(found, outcome);
}

void assert_same_run(const struct observed *a, const struct observed *b) {
    assert_true(outcome_equal(a->result.outcome, b->result.outcome));
    assert_int_equal(a->result.moment, b->result.moment);
    assert_int_equal(a->result.steps, b->result.steps);
    assert_int_equal(a->result.virtual_ns, b->result.virtual_ns);
    struct hasher histories[] = {a->history, b->history};
    struct digest first = hasher_finish(&histories[0]);
    struct digest second = hasher_finish(&histories[1]);
    assert_true(digest_equal(&first, &second));
    assert_true(digest_equal(&a->hash, &b->hash));
}

void assert_contains(const void *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in:\n%s", part, (const char *)text);
}

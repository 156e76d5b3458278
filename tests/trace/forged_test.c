/* An imported trace may be anything at all, under checksums that are right. */
#include "tests/support/support.h"
#include "trace/compare.h"
#include "trace/describe.h"
#include "trace/format.h"
#include "trace/threads.h"

#include <string.h>
#include <zstd.h>

enum { EVENTS = 24, SHOWN_BYTES = 40 };

/* Few ids and few characters, so that events are often about one another. */
static void encode_events(struct buffer *out, struct random *random) {
    static const char alphabet[] = "/a1\n\x1b\xff";
    struct event previous = {0};
    for (size_t i = 0; i < EVENTS; i++) {
        uint8_t data[SHOWN_BYTES * 2];
        struct event event = {
            .step = random_below(random, 2) ? i : random_next(random),
            .pid = random_below(random, 3),
            .tid = random_below(random, 4),
            .kind = random_below(random, EVENT_KIND_COUNT + 1),
            .data = data,
            .size = random_below(random, 2) * random_below(random, sizeof data),
        };
        for (size_t j = 0; j < EVENT_VALUES; j++)
            event.values[j] =
                random_below(random, 4) ? random_below(random, 4) : random_next(random);
        for (size_t j = 0; j < event.size; j++)
            data[j] = alphabet[random_below(random, sizeof alphabet)];
        event_encode(out, &previous, &event);
        previous = event;
    }
}

static void forge(const char *path, struct random *random) {
    AUTO_BUFFER struct buffer events = {0};
    AUTO_BUFFER struct buffer file = {0};
    AUTO_BUFFER struct buffer index = {0};
    uint64_t target = random_below(random, 6);
    encode_events(&events, random);
    if (target == 0)
        mutate(&events, random);
    size_t room = ZSTD_compressBound(events.size);
    AUTO_BUFFER struct buffer stored = {0};
    buffer_truncate(&stored,
                    ZSTD_compress(buffer_extend(&stored, room), room, events.data, events.size, 1));
    if (target == 1)
        mutate(&stored, random);
    struct trace_header header = {TRACE_MAGIC, TRACE_VERSION};
    struct trace_chunk chunk = {
        sizeof header, stored.size,         events.size,     0,
        EVENTS,        random_next(random), TRACE_ALL_KINDS, digest_of(stored.data, stored.size)};
    buffer_append(&index, &chunk, sizeof chunk);
    if (target == 2)
        mutate(&index, random);
    struct trace_footer footer = {BUFFER_COUNT(&index, chunk), digest_of(index.data, index.size)};
    buffer_append(&file, &header, sizeof header);
    buffer_append(&file, stored.data, stored.size);
    buffer_append(&file, index.data, index.size);
    buffer_append(&file, &footer, sizeof footer);
    put_file(path, file.data, file.size);
}

static bool describe(void *table, uint64_t index UNUSED, const struct event *event) {
    AUTO_BUFFER struct buffer text = {0};
    event_describe(&text, event, SHOWN_BYTES);
    thread_table_add(table, event);
    const struct thread *thread = thread_table_find(table, event->tid);
    if (thread)
        thread_table_describe(table, thread, &text);
    assert_int_equal(strcspn((const char *)text.data, "\n\x1b\xff"), text.size);
    return true;
}

static bool read_forged(struct trace **out, const char *path, struct random *random,
                        struct error *err) {
    CLEANUP(thread_table_free) struct thread_table table = {0};
    forge(path, random);
    return trace_open(out, path, err) &&
           trace_visit(*out, trace_query_kinds(TRACE_ALL_KINDS), describe, &table, err);
}

static void a_forged_trace_is_refused_or_shown_as_plain_text(void **state UNUSED) {
    uint64_t compared = 0;
    for (uint64_t seed = 0; seed < property_cases(1000); seed++) {
        struct random random = random_seeded(seed, 0);
        struct error err;
        struct trace_divergence divergence;
        AUTO_TRACE struct trace *first = NULL;
        AUTO_TRACE struct trace *second = NULL;
        if (read_forged(&first, "first", &random, &err) &&
            read_forged(&second, "second", &random, &err) &&
            trace_compare(first, second, &divergence, &err))
            compared++;
        else
            assert_non_null(strstr(err.message, "is damaged"));
    }
    assert_true(compared > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_forged_trace_is_refused_or_shown_as_plain_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

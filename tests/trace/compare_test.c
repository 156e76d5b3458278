#include "base/file.h"
#include "tests/support/support.h"
#include "trace/compare.h"
#include "trace/describe.h"
#include "trace/threads.h"
#include "trace/writer.h"

#include <fcntl.h>

#define DATA(text) .data = (const uint8_t *)(text), .size = sizeof(text) - 1
#define EXEC(id, text)                                                                             \
    { .kind = EVENT_EXEC, .pid = (id), .tid = (id), .values = {id}, DATA(text) }
#define FORK(id, child)                                                                            \
    {                                                                                              \
        .kind = EVENT_FORK, .pid = (id), .tid = (id), .values = { child, child }                   \
    }
#define OPEN(id, text)                                                                             \
    { .kind = EVENT_OPEN, .pid = (id), .tid = (id), DATA(text) }
#define SWITCH(id)                                                                                 \
    { .kind = EVENT_SWITCH, .pid = (id), .tid = (id) }

static struct trace *make_trace(const char *path, const struct event *events, size_t count) {
    struct error err;
    struct digest content;
    struct trace *trace = NULL;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct trace_writer *writer = trace_writer_create(fd, path);
    for (size_t i = 0; i < count; i++)
        assert_ok(trace_writer_add(writer, &events[i], &err), &err);
    assert_ok(trace_writer_finish(writer, &content, &err), &err);
    trace_writer_destroy(writer);
    assert_ok(trace_open(&trace, path, &err), &err);
    return trace;
}

static const struct event usual[] = {
    EXEC(10, "/bin/sh"), FORK(10, 11), OPEN(11, "/tmp/tmp.abc/x"),
    OPEN(11, "/a"),      FORK(10, 12), OPEN(12, "/b"),
};

static void assert_divergence(const struct event *events, size_t count, uint64_t expected,
                              uint64_t actual) {
    struct error err;
    struct trace_divergence divergence;
    AUTO_TRACE struct trace *first = make_trace("first", usual, ARRAY_LENGTH(usual));
    AUTO_TRACE struct trace *second = make_trace("second", events, count);
    assert_ok(trace_compare(first, second, &divergence, &err), &err);
    assert_int_equal(divergence.expected, expected);
    assert_int_equal(divergence.actual, actual);
}

static void another_order_with_other_ids_is_no_difference(void **state UNUSED) {
    const struct event events[] = {
        EXEC(10, "/bin/sh"),        FORK(10, 12),   SWITCH(10), FORK(10, 11), OPEN(11, "/b"),
        OPEN(12, "/tmp/tmp.abc/x"), OPEN(12, "/a"),
    };
    assert_divergence(events, ARRAY_LENGTH(events), TRACE_NO_EVENT, TRACE_NO_EVENT);
}

static void a_random_name_counts_only_if_nothing_else_differs(void **state UNUSED) {
    struct event events[] = {
        EXEC(10, "/bin/sh"), FORK(10, 11),   OPEN(11, "/tmp/tmp.xyz/x"),
        FORK(10, 12),        OPEN(12, "/b"), OPEN(11, "/a"),
    };
    assert_divergence(events, ARRAY_LENGTH(events), 2, 2);
    events[4] = (struct event)OPEN(12, "/c");
    assert_divergence(events, ARRAY_LENGTH(events), 5, 4);
}

static void doing_more_or_less_is_a_difference(void **state UNUSED) {
    const struct event more[] = {EXEC(10, "/bin/sh"), FORK(10, 11), FORK(10, 12), FORK(10, 13)};
    assert_divergence(more, ARRAY_LENGTH(more), TRACE_NO_EVENT, 3);
    assert_divergence(usual, 3, 3, TRACE_NO_EVENT);
}

static void a_thread_keeps_its_path_when_exec_changes_its_tid(void **state UNUSED) {
    const struct event events[] = {
        EXEC(10, "/bin/sh"),
        FORK(10, 11),
        {.kind = EVENT_FORK, .pid = 11, .tid = 11, .values = {11, 12}},
        {.kind = EVENT_EXEC, .pid = 11, .tid = 11, .values = {12}, DATA("/x/new\033\0a")},
    };
    CLEANUP(thread_table_free) struct thread_table table = {0};
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(events); i++)
        thread_table_add(&table, &events[i]);
    thread_table_describe(&table, thread_table_find(&table, 11), &text);
    assert_string_equal(text.data, "1.1.1 (new\\x1b)");
    assert_null(thread_table_find(&table, 13));
}

static void every_kind_is_described_on_one_plain_line(void **state UNUSED) {
    for (enum event_kind kind = 0; kind <= EVENT_KIND_COUNT; kind++) {
        struct event event = {.kind = kind,
                              .values = {UINT64_MAX, UINT64_MAX, UINT64_MAX},
                              DATA("a\n\033[2J\0\xff\xc2\x9b\0")};
        for (size_t limit = 0; limit <= event.size; limit++) {
            AUTO_BUFFER struct buffer text = {0};
            event_describe(&text, &event, limit);
            for (size_t i = 0; i < text.size; i++)
                assert_in_range(text.data[i], ' ', '~');
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(another_order_with_other_ids_is_no_difference),
        SCRATCH_TEST(a_random_name_counts_only_if_nothing_else_differs),
        SCRATCH_TEST(doing_more_or_less_is_a_difference),
        cmocka_unit_test(a_thread_keeps_its_path_when_exec_changes_its_tid),
        cmocka_unit_test(every_kind_is_described_on_one_plain_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

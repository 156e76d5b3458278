#include "cli/story.h"

#include "base/units.h"
#include "cli/print.h"
#include "run/position.h"
#include "trace/describe.h"
#include "trace/mark.h"
#include "trace/threads.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_BYTES = 200, SHOWN_CONSOLE_BYTES = 2000, SHOWN_HOLDS = 12, SHOWN_REFUSALS = 5 };
enum { SHOWN_ASSERTIONS = 10 };

struct narrator {
    const struct run_record *record;
    struct story *story;
    struct thread_table table;
    struct u64_map held;    /* from a tid to one more than the index of its latest hold */
    struct u64_map matched; /* from a spawn path to how far `applied` has been searched for it */
    struct u64_map refused, broken;
    struct u64_map points; /* from a tid to one more than the index of its latest point's event */
    uint64_t *hold_points; /* that number for each hold */
    struct buffer console;
};

/* The event's own number is of no use in a fork, which has several lists of decisions. But one
 * thread's holds come in the order in which they were applied. */
static const struct decision *find_decision(struct narrator *narrator, uint32_t tid) {
    const struct holds *applied = &narrator->record->applied;
    const struct thread *thread = thread_table_find(&narrator->table, tid);
    AUTO_BUFFER struct buffer path = {0};
    if (!thread)
        return NULL;
    thread_table_path(&narrator->table, thread, &path);
    for (uint64_t *next = u64_map_at(&narrator->matched, thread->key); *next < applied->count;)
        if (strcmp(applied->items[(*next)++].thread, (const char *)path.data) == 0)
            return &applied->items[*next - 1];
    return NULL;
}

static void add_hold(struct narrator *narrator, const struct event *event) {
    struct story *story = narrator->story;
    const struct run_record *record = narrator->record;
    const struct decision *decision = find_decision(narrator, event->tid);
    if (story->hold_count == record->applied.count || !decision)
        return;
    struct buffer place = {0};
    buffer_append(&place, event->data, event->size);
    story->holds[story->hold_count] = (struct story_hold){
        .decision = decision,
        .step = event->step,
        .pid = event->pid,
        .tid = event->tid,
        .address = event->values[1],
        .held_ns = record->ending.virtual_ns - event->virtual_ns,
        .thread = thread_table_label(&narrator->table, event->tid),
        .place = (char *)place.data,
    };
    narrator->hold_points[story->hold_count] = u64_map_get(&narrator->points, event->tid);
    *u64_map_at(&narrator->held, event->tid) = ++story->hold_count;
}

/* `event` is NULL unless the line is about a thread's place. */
static void add_ending(struct story *story, const void *text, const struct event *event) {
    story->ending = memory_grow(story->ending, &story->ending_capacity, story->ending_count + 1,
                                sizeof *story->ending);
    story->ending[story->ending_count++] = (struct story_line){
        memory_copy_string(text), event ? event->step : 0, event ? event->tid : 0};
}

static void add_wait(struct narrator *narrator, const struct event *event) {
    struct event_part words = {0};
    event_next_part(event, &words); /* the thread's name */
    event_next_part(event, &words);
    AUTO_FREE char *thread = thread_table_label(&narrator->table, event->tid);
    AUTO_BUFFER struct buffer line = {0};
    buffer_format(&line, "%s, tid %u: ", thread, event->tid);
    text_escape(&line, words.data, words.size);
    add_ending(narrator->story, line.data, event);
}

/* A build may try the same program thousands of times. */
static void add_refusal(struct narrator *narrator, const struct event *event) {
    uint64_t *times = u64_map_at(&narrator->refused, hash_bytes(0, event->data, event->size));
    if ((*times)++ > 0 || narrator->refused.count > SHOWN_REFUSALS)
        return;
    AUTO_BUFFER struct buffer line = {0};
    buffer_format(&line, "step %" PRIu64 ", ", event->step);
    event_describe(&line, event, event->size);
    add_ending(narrator->story, line.data, NULL);
}

static void add_mark(struct narrator *narrator, uint64_t index, const struct event *event) {
    struct mark mark;
    if (!mark_parse(&mark, event))
        return;
    if (mark.kind == MARK_POINT)
        *u64_map_at(&narrator->points, event->tid) = index + 1;
    if (!mark_is_broken_assertion(&mark) || narrator->story->assertions.count == SHOWN_ASSERTIONS ||
        (*u64_map_at(&narrator->broken, hash_bytes(0, event->data, event->size)))++ > 0)
        return;
    AUTO_FREE char *thread = thread_table_label(&narrator->table, event->tid);
    AUTO_BUFFER struct buffer line = {0};
    buffer_format(&line, "step %" PRIu64 ", %s: ", event->step, thread);
    mark_describe(&line, &mark);
    string_list_add(&narrator->story->assertions, (const char *)line.data);
}

static bool stop_at_first(void *found, uint64_t index UNUSED, const struct event *event UNUSED) {
    *(bool *)found = true;
    return false;
}

static bool narrate(void *context, uint64_t index, const struct event *event) {
    struct narrator *narrator = context;
    thread_table_add(&narrator->table, event);
    if (event->kind == EVENT_HOLD)
        add_hold(narrator, event);
    else if (event->kind == EVENT_WAIT)
        add_wait(narrator, event);
    else if (event->kind == EVENT_REFUSAL)
        add_refusal(narrator, event);
    else if (event->kind == EVENT_MARK)
        add_mark(narrator, index, event);
    else if (event->kind == EVENT_CONSOLE)
        buffer_append(&narrator->console, event->data, event->size);
    else if (event->kind == EVENT_RELEASE && u64_map_get(&narrator->held, event->tid))
        narrator->story->holds[u64_map_get(&narrator->held, event->tid) - 1].held_ns =
            event->values[1];
    return true;
}

static void add_last_words(struct story *story, const struct buffer *console) {
    size_t start = console->size > SHOWN_CONSOLE_BYTES ? console->size - SHOWN_CONSOLE_BYTES : 0;
    char *rest = (char *)console->data + start;
    if (start)
        strsep(&rest, "\n");
    while (rest && *rest) {
        const char *text = strsep(&rest, "\n");
        AUTO_BUFFER struct buffer line = {0};
        text_escape(&line, text, strlen(text));
        add_ending(story, line.data, NULL);
    }
}

static bool add_fatal_signal(struct story *story, struct trace *trace,
                             const struct run_record *record, struct error *err) {
    uint64_t index = 0;
    AUTO_FREE char *line = NULL;
    const struct event *signal = NULL;
    if (!position_of_fatal_signal(trace, record, &index, err) ||
        (index != TRACE_NO_EVENT &&
         !(story_tell_event(trace, index, &line, err) && trace_get(trace, index, &signal, err))))
        return false;
    if (line)
        add_ending(story, line, signal);
    return true;
}

static bool add_illegal_instructions(struct story *story, const struct store *store,
                                     const struct run_record *record, struct error *err) {
    if (!illegal_read(&story->illegal, store, record, err))
        return false;
    for (size_t i = 0; i < story->illegal.count; i++) {
        const struct illegal *item = &story->illegal.items[i];
        struct event place = {.step = item->fault.step, .tid = item->fault.tid};
        bool placed = story->ending_count && story->ending[0].step == place.step;
        add_ending(story, item->text, placed ? NULL : &place);
        if (item->advice)
            add_ending(story, item->advice, NULL);
    }
    return true;
}

static bool add_points(const struct narrator *narrator, struct trace *trace, struct error *err) {
    for (size_t i = 0; i < narrator->story->hold_count; i++) {
        const struct event *event = NULL;
        struct mark mark;
        struct buffer words = {0};
        if (narrator->hold_points[i] &&
            !trace_get(trace, narrator->hold_points[i] - 1, &event, err))
            return false;
        if (event && mark_parse(&mark, event))
            mark_describe(&words, &mark);
        narrator->story->holds[i].point = (char *)words.data;
    }
    return true;
}

static void narrator_free(struct narrator *narrator) {
    thread_table_free(&narrator->table);
    u64_map_free(&narrator->held);
    u64_map_free(&narrator->matched);
    u64_map_free(&narrator->refused);
    u64_map_free(&narrator->broken);
    u64_map_free(&narrator->points);
    free(narrator->hold_points);
    buffer_free(&narrator->console);
}

bool story_read(struct story *out, const struct store *store, const struct run_record *record,
                struct error *err) {
    *out = (struct story){.holds = memory_new(record->applied.count, sizeof *out->holds)};
    uint64_t kinds = event_kind_bit(EVENT_REFUSAL);
    if (!outcome_passed(record->ending.outcome) || record->applied.count > 0)
        kinds |= THREAD_TABLE_KINDS | event_kind_bit(EVENT_HOLD) | event_kind_bit(EVENT_RELEASE) |
                 event_kind_bit(EVENT_WAIT);
    if (record->ending.outcome.kind == OUTCOME_PANIC)
        kinds |= event_kind_bit(EVENT_CONSOLE);
    AUTO_TRACE struct trace *trace = NULL;
    CLEANUP(narrator_free)
    struct narrator narrator = {record, out,
                                .hold_points = memory_new(record->applied.count, sizeof(uint64_t))};
    bool has_marks = false;
    if (!record_open_trace(&trace, store, record, err) ||
        !trace_visit(trace, trace_query_kinds(event_kind_bit(EVENT_MARK)), stop_at_first,
                     &has_marks, err))
        return false;
    if (has_marks)
        kinds |= THREAD_TABLE_KINDS | event_kind_bit(EVENT_MARK);
    if (!add_fatal_signal(out, trace, record, err) ||
        !add_illegal_instructions(out, store, record, err) ||
        !trace_visit(trace, trace_query_kinds(kinds), narrate, &narrator, err) ||
        !add_points(&narrator, trace, err))
        return false;
    if (narrator.console.size)
        add_last_words(out, &narrator.console);
    return true;
}

void story_free(struct story *story) {
    for (size_t i = 0; i < story->hold_count; i++) {
        free(story->holds[i].thread);
        free(story->holds[i].place);
        free(story->holds[i].point);
    }
    free(story->holds);
    for (size_t i = 0; i < story->ending_count; i++)
        free(story->ending[i].text);
    free(story->ending);
    illegal_free(&story->illegal);
    string_list_free(&story->assertions);
    *story = (struct story){0};
}

void story_print_holds(const struct story *story, FILE *out) {
    for (size_t i = 0; i < story->hold_count && i < SHOWN_HOLDS; i++) {
        const struct story_hold *hold = &story->holds[i];
        char time[UNITS_TEXT_SIZE];
        fprintf(out, "  step %" PRIu64 ", %s: held for %s at 0x%" PRIx64 "%s", hold->step,
                hold->thread, units_describe_time(hold->held_ns, time), hold->address,
                *hold->place ? " in " : "");
        print_escaped(out, hold->place);
        fputc('\n', out);
    }
    if (story->hold_count > SHOWN_HOLDS)
        fprintf(out, "  and %zu more, which --json lists\n", story->hold_count - SHOWN_HOLDS);
}

void story_print_ending(const struct story *story, FILE *out) {
    for (size_t i = 0; i < story->assertions.count; i++)
        fprintf(out, "  %s\n", story->assertions.items[i]);
    for (size_t i = 0; i < story->ending_count; i++)
        fprintf(out, "  %s\n", story->ending[i].text);
}

struct telling {
    uint64_t index;
    struct thread_table table;
};

static bool learn_thread(void *context, uint64_t index, const struct event *event) {
    struct telling *telling = context;
    if (index < telling->index)
        thread_table_add(&telling->table, event);
    return index < telling->index;
}

bool story_tell_event(struct trace *trace, uint64_t index, char **out, struct error *err) {
    struct telling telling = {.index = index};
    const struct event *event = NULL;
    bool ok =
        trace_visit(trace, trace_query_kinds(THREAD_TABLE_KINDS), learn_thread, &telling, err) &&
        trace_get(trace, index, &event, err);
    if (ok) {
        AUTO_FREE char *thread = thread_table_label(&telling.table, event->tid);
        struct buffer line = {0};
        buffer_format(&line, "step %" PRIu64 ", %s: ", event->step, thread);
        event_describe(&line, event, SHOWN_BYTES);
        *out = (char *)line.data;
    }
    thread_table_free(&telling.table);
    return ok;
}

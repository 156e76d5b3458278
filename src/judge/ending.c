#include "judge/ending.h"

#include "judge/findings.h"
#include "run/position.h"
#include "trace/describe.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

/* Wherever a file is mapped, an instruction keeps its place in its page. */
enum { IN_PAGE = 0xfff, KEPT_OUTPUT = 4096, SHOWN_BYTES = 120 };

struct waits {
    struct u64_map seen;
    uint64_t sum;
};

/* Neither the order of the threads counts, nor how many wait alike. */
static bool note_wait(void *context, uint64_t index UNUSED, const struct event *event) {
    struct waits *waits = context;
    struct event_part words = {0};
    event_next_part(event, &words); /* the thread's name */
    event_next_part(event, &words);
    uint64_t key = findings_loose_key(event->values[2] & IN_PAGE, words.data, words.size);
    if ((*u64_map_at(&waits->seen, key))++ == 0)
        waits->sum += key;
    return true;
}

static bool identify_deadlock(struct trace *trace, uint64_t *key, struct error *err) {
    struct waits waits = {0};
    bool ok =
        trace_visit(trace, trace_query_kinds(event_kind_bit(EVENT_WAIT)), note_wait, &waits, err);
    u64_map_free(&waits.seen);
    *key = hash_number(*key, waits.sum);
    return ok;
}

struct last_words {
    uint32_t tid;    /* or 0 for any */
    uint64_t stream; /* or 0 for either */
    struct buffer text;
};

static bool note_words(void *context, uint64_t index UNUSED, const struct event *event) {
    struct last_words *words = context;
    struct buffer *text = &words->text;
    if ((words->tid && event->tid != words->tid) ||
        (words->stream && event->values[0] != words->stream))
        return true;
    buffer_append(text, event->data, event->size);
    if (text->size > 2 * (size_t)KEPT_OUTPUT) {
        memmove(text->data, text->data + text->size - KEPT_OUTPUT, KEPT_OUTPUT);
        buffer_truncate(text, KEPT_OUTPUT);
    }
    return true;
}

/* Adds the last line up to `step` to the key and the title, if there is one. */
static bool add_last_line(struct trace *trace, uint64_t step, struct last_words words,
                          uint64_t *key, struct buffer *title, struct error *err) {
    struct trace_query query = {0, step, event_kind_bit(EVENT_OUTPUT)};
    bool ok = trace_visit(trace, query, note_words, &words, err);
    size_t end = words.text.size;
    while (end > 0 && (words.text.data[end - 1] == '\n' || words.text.data[end - 1] == '\r'))
        end--;
    size_t start = end;
    while (start > 0 && words.text.data[start - 1] != '\n')
        start--;
    if (start < end) {
        *key = findings_loose_key(*key, words.text.data + start, end - start);
        buffer_format(title, " after ");
        text_quote(title, words.text.data + start,
                   end - start < SHOWN_BYTES ? end - start : SHOWN_BYTES);
    }
    buffer_free(&words.text);
    return ok;
}

bool ending_tell_apart(struct trace *trace, const struct run_record *record, uint64_t *key,
                       struct buffer *title, struct error *err) {
    struct outcome outcome = record->ending.outcome;
    uint64_t crash = TRACE_NO_EVENT;
    size_t plain = title->size;
    if (outcome.kind != OUTCOME_EXITED || outcome_passed(outcome))
        return true;
    if (!position_of_fatal_signal(trace, record, &crash, err))
        return false;
    return crash != TRACE_NO_EVENT ||
           (add_last_line(trace, UINT64_MAX, (struct last_words){.stream = EVENT_STANDARD_ERROR},
                          key, title, err) &&
            (title->size > plain ||
             add_last_line(trace, UINT64_MAX, (struct last_words){0}, key, title, err)));
}

bool ending_identify_crash(struct trace *trace, uint64_t index, uint64_t *key, struct buffer *title,
                           struct error *err) {
    const struct event *found = NULL;
    if (!trace_get(trace, index, &found, err))
        return false;
    struct event signal = *found;
    int number = (int)signal.values[0];
    *key = hash_number(*key, signal.values[0]);
    /* Every abort() is at the same instruction, but a failed assertion says first which it is. */
    if (number == SIGABRT)
        return add_last_line(trace, signal.step, (struct last_words){.tid = signal.tid}, key, title,
                             err);
    /* Other signals come from outside, and strike anywhere. */
    if (number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
        number == SIGTRAP) {
        *key = hash_number(*key, signal.values[2] & IN_PAGE);
        buffer_format(title, " at 0x%" PRIx64, signal.values[2]);
    }
    return true;
}

bool ending_identify(struct trace *trace, const struct run_record *record, uint64_t *key,
                     struct buffer *title, struct error *err) {
    struct outcome outcome = record->ending.outcome;
    char text[OUTCOME_TEXT_SIZE];
    *key = hash_number(outcome.kind, (uint64_t)outcome.code);
    buffer_format(title, "%s", outcome_format(outcome, text));
    /* How a runtime's idle threads wait says nothing of the program. */
    if (outcome.kind == OUTCOME_DEADLOCK)
        return spec_deadlock(&record->spec) || identify_deadlock(trace, key, err);
    uint64_t index = TRACE_NO_EVENT;
    const struct event *signal = NULL;
    if (!position_of_fatal_signal(trace, record, &index, err))
        return false;
    if (index == TRACE_NO_EVENT)
        return true;
    if (!trace_get(trace, index, &signal, err))
        return false;
    if (outcome.kind != OUTCOME_SIGNALED)
        buffer_format(title, ", with %s", outcome_signal_name((int)signal->values[0], text));
    return ending_identify_crash(trace, index, key, title, err);
}

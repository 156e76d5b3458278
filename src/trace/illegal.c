#include "trace/illegal.h"

#include "base/u64_map.h"
#include "trace/outcome.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each costs a pass over the output. */
enum { MAX_HANDLED = 16 };

struct suspect {
    uint64_t index;
    bool handled; /* the process failed, but not of SIGILL */
};

struct fault_search {
    struct u64_map latest; /* from a pid to one more than the index of its latest fault */
    struct buffer suspects;
};

/* A crash handler may raise the signal again, and that one has no address. */
static bool note_event(void *context, uint64_t index, const struct event *event) {
    struct fault_search *search = context;
    if (event->kind == EVENT_SIGNAL) {
        if (event->values[0] == SIGILL && event->values[1])
            *u64_map_at(&search->latest, event->pid) = index + 1;
        return true;
    }
    uint64_t fault = u64_map_get(&search->latest, event->pid);
    if (!fault || (event->kind == EVENT_EXIT && !event->values[1]))
        return true;
    *u64_map_at(&search->latest, event->pid) = 0;
    struct outcome end = outcome_of_wait_status((int)event->values[0]);
    struct suspect suspect = {fault - 1,
                              !outcome_equal(end, (struct outcome){OUTCOME_SIGNALED, SIGILL})};
    if (event->kind == EVENT_EXIT && !outcome_passed(end))
        buffer_append(&search->suspects, &suspect, sizeof suspect);
    return true;
}

struct quotation {
    char address[sizeof "ffffffffffffffff"];
    bool found;
};

/* After "0x" and any zeros. */
static bool look_for_address(void *context, uint64_t index UNUSED, const struct event *event) {
    struct quotation *quotation = context;
    size_t length = strlen(quotation->address);
    for (size_t at = 0; at + length < event->size && !quotation->found; at++) {
        if (event->data[at] != 'x')
            continue;
        while (at + 1 + length < event->size && event->data[at + 1] == '0')
            at++;
        quotation->found = memcmp(event->data + at + 1, quotation->address, length) == 0;
    }
    return !quotation->found;
}

/* Go, the JVM and the sanitizers catch the signal, print a crash report with the address, and then
 * end in a way of their own. A probe does not print it. */
static bool was_reported(struct trace *trace, const struct illegal_fault *fault, bool *out,
                         struct error *err) {
    struct quotation quotation = {0};
    snprintf(quotation.address, sizeof quotation.address, "%" PRIx64, fault->rip);
    struct trace_query later = {fault->step, UINT64_MAX, event_kind_bit(EVENT_OUTPUT)};
    bool ok = trace_visit(trace, later, look_for_address, &quotation, err);
    *out = quotation.found;
    return ok;
}

static struct illegal_fault fault_of(uint64_t index, const struct event *event) {
    struct illegal_fault fault = {
        index, event->step, event->instructions, event->values[1], event->pid, .tid = event->tid};
    for (size_t at = 0; at + 2 <= event->size && fault.code_size < sizeof fault.code; at += 2) {
        char digits[] = {(char)event->data[at], (char)event->data[at + 1], 0};
        fault.code[fault.code_size++] = (uint8_t)strtoul(digits, NULL, 16);
    }
    return fault;
}

static bool sift(struct trace *trace, const struct buffer *suspects, size_t most,
                 struct buffer *out, struct error *err) {
    AUTO_U64_MAP struct u64_map told = {0};
    AUTO_U64_MAP struct u64_map handled = {0};
    const struct suspect *list = (const struct suspect *)suspects->data;
    for (size_t i = 0; i < BUFFER_COUNT(suspects, *list) && told.count < most; i++) {
        const struct event *event = NULL;
        if (!trace_get(trace, list[i].index, &event, err))
            return false;
        struct illegal_fault fault = fault_of(list[i].index, event);
        uint64_t key = hash_bytes(fault.rip, fault.code, sizeof fault.code);
        bool fatal = !list[i].handled;
        if (u64_map_get(&told, key) ||
            (!fatal && (handled.count == MAX_HANDLED || (*u64_map_at(&handled, key))++ > 0)))
            continue;
        if (!fatal && !was_reported(trace, &fault, &fatal, err))
            return false;
        if (fatal) {
            *u64_map_at(&told, key) = 1;
            buffer_append(out, &fault, sizeof fault);
        }
    }
    return true;
}

bool illegal_find(struct trace *trace, size_t most, struct buffer *out, struct error *err) {
    struct fault_search search = {0};
    uint64_t kinds =
        event_kind_bit(EVENT_SIGNAL) | event_kind_bit(EVENT_EXEC) | event_kind_bit(EVENT_EXIT);
    bool ok = trace_visit(trace, trace_query_kinds(kinds), note_event, &search, err) &&
              sift(trace, &search.suspects, most, out, err);
    u64_map_free(&search.latest);
    buffer_free(&search.suspects);
    return ok;
}

#include "debug/go/goroutines.h"

#include "debug/values/names.h"

enum { MAX_GOROUTINES = 1 << 16, MAX_REASON_LENGTH = 63 };
enum { GO_RUNNABLE = 1, GO_WAITING = 4, GO_PREEMPTED = 9, GO_BEING_SCANNED = 0x1000 };
enum { ENCODED_RSP = 4, ENCODED_RBP = 5 };

/* Later releases wrap some of these in an atomic type. */
static bool number_in(const struct value *record, const char *name, uint64_t *out) {
    struct value member;
    if (!value_member(record, name, &member))
        return false;
    value_search(&member, "value", &member);
    return value_number(&member, out);
}

static void read_reason(const struct value *reasons, const struct value *record,
                        char text[MAX_REASON_LENGTH + 1]) {
    uint64_t reason = 0;
    uint64_t length = 0;
    struct value first;
    if (!number_in(record, "waitreason", &reason) || reason >= type_length(&reasons->type))
        return;
    struct value words = value_element(reasons, reason);
    if (value_contents(&words, &first, &length) && length <= MAX_REASON_LENGTH)
        value_read(&first, text, length);
}

static bool read_registers(const struct value *record, struct engine_registers *out) {
    struct value saved;
    return value_member(record, "sched", &saved) && number_in(&saved, "pc", &out->rip) &&
           number_in(&saved, "sp", &out->general[ENCODED_RSP]) &&
           number_in(&saved, "bp", &out->general[ENCODED_RBP]);
}

void goroutines_visit(const struct view *view, const struct stack *thread, task_visitor *visit,
                      void *context) {
    const struct frame_state *frame = thread->frames[thread->own].state;
    struct value all;
    struct value reasons = {0};
    struct value pointer;
    uint64_t count = 0;
    if (!names_find_global(frame, "runtime.allgs", &all) || !value_contents(&all, &pointer, &count))
        return;
    names_find_global(frame, "runtime.waitReasonStrings", &reasons);
    for (uint64_t i = 0; i < count && i < MAX_GOROUTINES; i++) {
        struct language_task goroutine = {.kind = "goroutine"};
        struct guest_task task = thread->task;
        struct value record;
        uint64_t status = 0;
        bool read =
            value_follow(&pointer, &record) && number_in(&record, "atomicstatus", &status) &&
            number_in(&record, "goid", &goroutine.number) && read_registers(&record, &task.user);
        pointer.location = location_advance(&pointer.location, sizeof(uint64_t));
        status &= ~(uint64_t)GO_BEING_SCANNED;
        if (!read || (status != GO_RUNNABLE && status != GO_WAITING && status != GO_PREEMPTED))
            continue;
        char reason[MAX_REASON_LENGTH + 1] = {0};
        read_reason(&reasons, &record, reason);
        goroutine.state = status != GO_WAITING ? "runnable" : *reason ? reason : "waiting";
        struct error ignored;
        if (stack_read_task(&goroutine.stack, view, &task, &ignored) &&
            goroutine.stack.frames[goroutine.stack.own].own)
            visit(context, &goroutine);
        stack_free(&goroutine.stack);
    }
}

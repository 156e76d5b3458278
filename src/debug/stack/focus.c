#include "debug/stack/focus.h"

#include "base/u64_map.h"
#include "debug/guest/lifetime.h"
#include "trace/describe.h"

#include <errno.h>
#include <string.h>

enum { STEPS_BACK = 4096, MAX_CAUSES = 6, SHOWN_BYTES = 200 };

/* How well a thread answers a question about a step. */
enum interest {
    INTEREST_NONE,
    INTEREST_ALIVE,
    INTEREST_RAN,
    INTEREST_WAITS_FOR_END, /* of a thread or a child, which is then the one to look at */
    INTEREST_WAITS,
    INTEREST_WAITS_FOR_LOCK,
    INTEREST_NEVER_ENDS,
    INTEREST_ON_CPU,
    INTEREST_EVENT,
};

struct choice {
    struct position position;
    struct u64_map states; /* from each candidate's tid to one more than its state */
    uint32_t tid;
    enum interest interest;
};

static void consider(struct choice *choice, uint32_t tid, enum interest interest) {
    if (u64_map_get(&choice->states, tid) &&
        (interest > choice->interest ||
         (interest == choice->interest &&
          (interest == INTEREST_RAN || interest == INTEREST_WAITS)))) {
        choice->tid = tid;
        choice->interest = interest;
    }
}

static bool mentions(const struct event *event, const char *words) {
    return event->size && memmem(event->data, event->size, words, strlen(words));
}

static enum interest interest_of_wait(const struct choice *choice, const struct event *event) {
    uint64_t state = u64_map_get(&choice->states, event->tid) - 1;
    if (state == ABI_THREAD_RUNNING || state == ABI_THREAD_RUNNABLE)
        return INTEREST_NEVER_ENDS;
    if (mentions(event, "held by") || mentions(event, "locked by"))
        return INTEREST_WAITS_FOR_LOCK;
    return mentions(event, " to exit") || mentions(event, " child") ? INTEREST_WAITS_FOR_END
                                                                    : INTEREST_WAITS;
}

static bool consider_event(void *context, uint64_t index UNUSED, const struct event *event) {
    struct choice *choice = context;
    bool now = event->step == choice->position.step && !choice->position.instructions;
    consider(choice, event->tid,
             event->kind == EVENT_WAIT ? interest_of_wait(choice, event)
             : now                     ? INTEREST_EVENT
                                       : INTEREST_RAN);
    return true;
}

static struct trace_query steps_before(struct position position, uint64_t count, uint64_t kinds) {
    return (struct trace_query){position.step > count ? position.step - count : 0, position.step,
                                kinds};
}

bool focus_thread(uint32_t *tid, const struct view *view, struct trace *trace, uint32_t pid,
                  struct error *err) {
    AUTO_BUFFER struct buffer list = {0};
    if (!guest_tasks(view->guest, &list, err))
        return false;
    struct choice choice = {.position = view_position(view)};
    const struct guest_task *tasks = (const struct guest_task *)list.data;
    size_t count = BUFFER_COUNT(&list, *tasks);
    for (size_t i = 0; i < count; i++) {
        if (!tasks[i].page_table || (pid && tasks[i].pid != pid))
            continue;
        *u64_map_at(&choice.states, tasks[i].tid) = tasks[i].state + 1;
        consider(&choice, tasks[i].tid, tasks[i].on_cpu ? INTEREST_ON_CPU : INTEREST_ALIVE);
    }
    bool ok = trace_visit(trace, steps_before(choice.position, STEPS_BACK + count, TRACE_ALL_KINDS),
                          consider_event, &choice, err);
    u64_map_free(&choice.states);
    *tid = choice.tid;
    if (!ok || choice.tid)
        return ok;
    if (pid)
        error_set(err, "there is no process %u at that step", pid);
    else
        error_set(err, "the command has no thread at that step");
    err->code = ESRCH;
    return error_hint(err, "`rewind threads` says when each thread lived");
}

bool focus_enter_life(const struct view *view, struct timeline *timeline, struct trace *trace,
                      uint32_t pid, struct error *err) {
    uint32_t tid = 0;
    struct lifetime life;
    if (focus_thread(&tid, view, trace, pid, err))
        return true;
    if (err->code != ESRCH ||
        !lifetime_read(&life, trace, timeline_spec(timeline)->cpu_model,
                       pid ? pid : ABI_COMMAND_PID, timeline_now(timeline), err))
        return false;
    uint64_t nearest = life.ended ? life.ended : life.next_began;
    return nearest && timeline_go(timeline, nearest, err);
}

struct thread_step {
    uint64_t step;
    uint32_t tid;
};

struct failing {
    struct thread_step fault, panic, complaint, exit;
};

struct causes {
    struct u64_map index; /* from a pid to one more than its place in `processes` */
    struct buffer processes;
    struct failing failed[MAX_CAUSES]; /* a ring of the latest */
    size_t failed_count;
};

static struct failing *failing_of(struct causes *causes, uint32_t pid) {
    uint64_t *number = u64_map_at(&causes->index, pid);
    if (!*number) {
        buffer_append(&causes->processes, &(struct failing){0}, sizeof(struct failing));
        *number = BUFFER_COUNT(&causes->processes, struct failing);
    }
    return (struct failing *)causes->processes.data + *number - 1;
}

static bool note_cause(void *context, uint64_t index UNUSED, const struct event *event) {
    struct causes *causes = context;
    struct failing *process = failing_of(causes, event->pid);
    struct thread_step now = {event->step, event->tid};
    if (event->kind == EVENT_SIGNAL) {
        if (outcome_signal_is_crash((int)event->values[0]))
            process->fault = now;
        return true;
    }
    if (event->kind == EVENT_OUTPUT) {
        if (event->values[0] == EVENT_STANDARD_ERROR)
            process->complaint = now;
        /* Rust unwinds after this, and one thread's panic brings on another's. */
        if (!process->panic.tid && mentions(event, "panicked at"))
            process->panic = now;
        /* Go says this of a fault that it has made into a panic. */
        if (!process->panic.tid && mentions(event, "[signal "))
            process->panic = process->fault;
        return true;
    }
    if (event->values[0] && !process->exit.tid) {
        process->exit = now;
        causes->failed[causes->failed_count++ % MAX_CAUSES] = *process;
    }
    if (event->values[1])
        *process = (struct failing){0};
    return true;
}

static bool shows_own_line(const struct stack *stack) {
    return stack->count && stack->frames[stack->own].own && stack->frames[stack->own].file;
}

/* Sets *found if nothing has been, and the moment shows a line of the program's. */
static bool try_moment(struct symbols *symbols, struct thread_step moment, uint64_t *found,
                       struct error *err) {
    if (*found || !moment.tid)
        return true;
    AUTO_VIEW struct view view;
    AUTO_STACK struct stack stack = {0};
    struct error ignored;
    if (!view_seek(&view, symbols, (struct position){.step = moment.step}, err))
        return false;
    if (stack_read(&stack, &view, moment.tid, &ignored) && shows_own_line(&stack))
        *found = moment.step;
    return true;
}

static bool has_event_at(void *found, uint64_t index UNUSED, const struct event *event UNUSED) {
    *(bool *)found = true;
    return false;
}

bool focus_failure_in_trace(struct position *out, bool *is_exit, struct trace *trace,
                            const struct run_record *record, struct error *err) {
    *is_exit = false;
    return position_parse(out, "failure", trace, record, err) &&
           trace_visit(trace, steps_before(*out, 0, event_kind_bit(EVENT_EXIT)), has_event_at,
                       is_exit, err);
}

bool focus_parse_step(struct position *out, const char *text, struct symbols *symbols,
                      struct trace *trace, const struct run_record *record, struct error *err) {
    bool is_exit = false;
    if (strcmp(text, "failure") != 0)
        return position_parse(out, text, trace, record, err);
    if (!focus_failure_in_trace(out, &is_exit, trace, record, err))
        return false;
    if (!is_exit)
        return true;
    struct causes causes = {0};
    uint64_t kinds =
        event_kind_bit(EVENT_OUTPUT) | event_kind_bit(EVENT_EXIT) | event_kind_bit(EVENT_SIGNAL);
    uint64_t found = 0;
    bool ok = trace_visit(trace, steps_before(*out, UINT64_MAX, kinds), note_cause, &causes, err);
    for (size_t back = 1; ok && back <= causes.failed_count && back <= MAX_CAUSES; back++) {
        const struct failing *process = &causes.failed[(causes.failed_count - back) % MAX_CAUSES];
        ok = try_moment(symbols, process->panic, &found, err) &&
             try_moment(symbols, process->exit, &found, err) &&
             try_moment(symbols, process->complaint, &found, err);
    }
    out->step = found ? found : out->step;
    u64_map_free(&causes.index);
    buffer_free(&causes.processes);
    return ok;
}

struct thread_state_text {
    struct position position;
    uint32_t tid;
    struct buffer text;
};

static bool explain_event(void *context, uint64_t index UNUSED, const struct event *event) {
    struct thread_state_text *self = context;
    if (event->tid != self->tid)
        return true;
    buffer_truncate(&self->text, 0);
    if (event->kind == EVENT_WAIT) {
        struct event_part words = {0};
        event_next_part(event, &words); /* the thread's name */
        event_next_part(event, &words);
        text_escape(&self->text, words.data, words.size);
    } else if (event->step == self->position.step && !self->position.instructions &&
               event->kind != EVENT_SWITCH) {
        event_describe(&self->text, event, SHOWN_BYTES);
    }
    return true;
}

char *focus_explain(struct trace *trace, struct position position, uint32_t tid) {
    struct thread_state_text self = {position, tid, {0}};
    struct error ignored;
    trace_visit(trace, steps_before(position, STEPS_BACK, TRACE_ALL_KINDS), explain_event, &self,
                &ignored);
    if (!self.text.size)
        buffer_free(&self.text);
    return (char *)self.text.data;
}

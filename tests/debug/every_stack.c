/* every_stack FROM TO: reads the stack of the running thread at each of its own instructions
 * between two steps of the last run, and prints the language's frames whenever they change,
 * outermost first. */
#include "debug/reverse/timeline.h"
#include "debug/stack/stack.h"
#include "store/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void describe(const struct view *view, struct buffer *out) {
    AUTO_STACK struct stack stack;
    struct error ignored;
    buffer_extend(out, 0);
    if (!stack_read(&stack, view, 0, &ignored))
        return;
    for (size_t i = stack.count; i-- > 0;)
        if (stack.frames[i].language)
            buffer_format(out, "%s%s:%u", out->size ? " " : "", stack.frames[i].function,
                          stack.frames[i].line);
}

static void print_if_changed(const struct view *view, struct buffer *last) {
    struct buffer text = {0};
    describe(view, &text);
    if (!last->data || strcmp((char *)last->data, (char *)text.data) != 0)
        puts((char *)text.data);
    buffer_free(last);
    *last = text;
}

static bool print_stacks(const struct run_context *context, const struct run_record *record,
                         char **steps, struct error *err) {
    AUTO_SYMBOLS struct symbols *symbols = symbols_create(context, record);
    AUTO_TIMELINE struct timeline *timeline = NULL;
    AUTO_VIEW struct view view = {0};
    AUTO_BUFFER struct buffer last = {0};
    struct position from;
    struct position to;
    if (!position_resolve(&from, steps[0], context->store, record, err) ||
        !position_resolve(&to, steps[1], context->store, record, err) ||
        !timeline_open(&timeline, context, record, from, err) ||
        !view_open(&view, symbols, timeline_runner(timeline), err))
        return false;
    struct engine_registers first;
    machine_registers(runner_machine(view.runner), &first);
    while (timeline_position(timeline).step < to.step) {
        struct engine_registers registers;
        machine_registers(runner_machine(view.runner), &registers);
        if (registers.user && registers.fs_base == first.fs_base)
            print_if_changed(&view, &last);
        if (!timeline_go(timeline, timeline_now(timeline) + 1, err))
            return false;
    }
    return true;
}

int main(int count, char **words) {
    AUTO_STORE struct store *store = NULL;
    AUTO_RECORD struct run_record record = {0};
    struct stop stop = STOP_INIT;
    struct digest id;
    struct error err = {.message = "usage: every_stack FROM TO"};
    if (count == 3 && store_open(&store, getenv("REWIND_HOME"), STORE_WRITE, &err) &&
        names_resolve(store, "last", &id, &err) && record_load(&record, store, &id, &err) &&
        print_stacks(&(struct run_context){.store = store, .stop = &stop}, &record, words + 1,
                     &err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}

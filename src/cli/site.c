#include "cli/site.h"

#include "base/file.h"
#include "debug/symbols/guest_files.h"
#include "judge/script_line.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_SCRIPT = 1 << 20, SHOWN_COMMAND = 100 };

static bool move_to(struct site_finder *finder, struct position position, struct error *err) {
    struct view *view = &finder->view;
    if (!finder->symbols)
        finder->symbols = symbols_create(finder->context, finder->record);
    if (view->runner && view_position(view).step < position.step && !position.instructions) {
        struct machine_result result;
        return runner_advance(view->runner, &(struct run_request){.spec = &finder->record->spec},
                              (struct run_limit){position.step, ENGINE_NO_LIMIT}, &result, err);
    }
    view_close(view);
    return view_seek(view, finder->symbols, position, err);
}

static void take_stack(struct site *site, const struct stack *stack) {
    for (size_t i = 0; i < stack->count; i++) {
        AUTO_BUFFER struct buffer line = {0};
        frame_describe(&stack->frames[i], &line);
        string_list_add(&site->frames, (const char *)line.data);
    }
    const struct frame *own = &stack->frames[stack->own];
    struct buffer text = {0};
    frame_describe(own, &text);
    const char *called = stack->own ? stack->frames[stack->own - 1].function : NULL;
    if (called) {
        buffer_format(&text, ", in ");
        text_escape(&text, called, strlen(called));
    }
    site->text = (char *)text.data;
    site->address = own->address;
    site->function = own->function ? memory_copy_string(own->function) : NULL;
    if (own->own && own->file) {
        site->file = memory_copy_string(own->file);
        site->line = own->line;
    }
}

static unsigned find_script_line(const struct site_finder *finder,
                                 const struct script_origin *origin, struct position position) {
    AUTO_GUEST_FILES struct guest_files *files = NULL;
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *path =
        *origin->script == '/'
            ? memory_copy_string(origin->script)
            : memory_format("%s/%s", finder->record->spec.directory, origin->script);
    const char *copy = NULL;
    struct error ignored;
    if (!guest_files_open(&files, finder->context, finder->record, position, 0, &ignored) ||
        !guest_files_get(files, path, &copy, &ignored) || !copy ||
        !file_read(copy, MAX_SCRIPT, &text, &ignored) || text.size == 0)
        return 0;
    return script_find_line((const char *)text.data, &origin->command);
}

static void take_script(struct site *site, const struct site_finder *finder,
                        struct position position, uint32_t tid) {
    AUTO_TRACE struct trace *trace = NULL;
    CLEANUP(script_origin_free) struct script_origin origin = {0};
    struct error ignored;
    if (!record_open_trace(&trace, finder->context->store, finder->record, &ignored) ||
        !script_origin_find(&origin, trace, tid, position.step, &ignored) || !origin.script)
        return;
    site->file = memory_copy_string(origin.script);
    site->line = origin.command.count ? find_script_line(finder, &origin, position) : 0;
    struct buffer text = {0};
    text_escape(&text, site->file, strlen(site->file));
    if (site->line)
        buffer_format(&text, ":%u", site->line);
    for (size_t i = 0, start = text.size; i < origin.command.count; i++) {
        if (text.size - start > SHOWN_COMMAND) {
            buffer_format(&text, " ...");
            break;
        }
        buffer_format(&text, "%s", i ? " " : ", running ");
        text_quote_for_shell(&text, origin.command.items[i],
                             strnlen(origin.command.items[i], SHOWN_COMMAND));
    }
    free(site->text);
    site->text = (char *)text.data;
}

void site_find(struct site *out, struct site_finder *finder, struct position position,
               uint32_t tid) {
    *out = (struct site){0};
    AUTO_STACK struct stack stack = {0};
    struct error ignored;
    if (stop_requested(finder->context->stop))
        return;
    if (!move_to(finder, position, &ignored))
        view_close(&finder->view);
    else if (stack_read(&stack, &finder->view, tid, &ignored))
        take_stack(out, &stack);
    if (!out->file)
        take_script(out, finder, position, tid);
}

void site_finder_free(struct site_finder *finder) {
    view_close(&finder->view);
    symbols_destroy_at(&finder->symbols);
}

void site_free(struct site *site) {
    free(site->file);
    free(site->function);
    free(site->text);
    string_list_free(&site->frames);
    *site = (struct site){0};
}

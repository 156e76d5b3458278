#include "regression/regression.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

struct window *regression_add_window(struct regression *regression) {
    regression->windows =
        memory_resize(regression->windows, regression->window_count + 1, sizeof(struct window));
    regression->windows[regression->window_count] = (struct window){0};
    return &regression->windows[regression->window_count++];
}

struct window_hold *window_add_hold(struct window *window) {
    window->holds = memory_resize(window->holds, window->hold_count + 1, sizeof *window->holds);
    window->holds[window->hold_count] = (struct window_hold){0};
    return &window->holds[window->hold_count++];
}

size_t regression_hold_count(const struct regression *regression) {
    size_t count = 0;
    for (size_t i = 0; i < regression->window_count; i++)
        count += regression->windows[i].hold_count;
    return count;
}

void window_free(struct window *window) {
    for (size_t i = 0; i < window->hold_count; i++)
        free(window->holds[i].thread);
    free(window->holds);
    free(window->program);
    free(window->language);
    free(window->function);
    free(window->file);
    free(window->source);
    free(window->build_id);
    free(window->script);
    free(window->instruction.library);
    free(window->instruction.symbol);
    *window = (struct window){0};
}

void regression_free(struct regression *regression) {
    for (size_t i = 0; i < regression->window_count; i++)
        window_free(&regression->windows[i]);
    free(regression->windows);
    free(regression->failure);
    free(regression->test);
    free(regression->property);
    *regression = (struct regression){0};
}

char *regression_string(const char *text) {
    AUTO_BUFFER struct buffer plain = {0};
    for (bool after_space = false; text && *text; text++) {
        bool is_space = isspace((unsigned char)*text);
        if (!is_space) {
            buffer_append(&plain, " ", after_space && plain.size);
            buffer_append(&plain, text, 1);
        }
        after_space = is_space;
    }
    struct buffer escaped = {0};
    /* Backslashes stay single, so that source reads as it was written and a second pass changes
     * nothing. */
    for (size_t at = 0, start = 0; plain.size && at <= plain.size; at++) {
        if (at < plain.size && plain.data[at] != '\\')
            continue;
        text_escape(&escaped, plain.data + start, at - start);
        buffer_append(&escaped, "\\", at < plain.size);
        start = at + 1;
    }
    return (char *)escaped.data;
}

void window_describe(struct buffer *out, const struct window *window) {
    if (window->function && window->file)
        buffer_format(out, "%s at %s:%u", window->function, window->file, window->line);
    else if (window->function)
        buffer_format(out, "%s in %s", window->function, window->program);
    else if (window->script)
        buffer_format(out, "%s, for %s", window->program, window->script);
    else
        buffer_format(out, "%s", window->program);
}

#include "report/format/markdown.h"

#include <stdbool.h>
#include <string.h>

enum { SHORTEST_FENCE = 3 };

/* Backticks that no run of them in the text can end. */
static char *make_fence(const char *text, size_t shortest) {
    size_t length = shortest;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        length = strspn(at, "`") < length ? length : strspn(at, "`") + 1;
    return memset(memory_new(length + 1, 1), '`', length);
}

void markdown_add_block(struct buffer *out, const char *text) {
    AUTO_FREE char *fence = make_fence(text, SHORTEST_FENCE);
    buffer_format(out, "\n%stext\n%s%s%s\n", fence, text,
                  *text && text[strlen(text) - 1] == '\n' ? "" : "\n", fence);
}

/* As code, so that no name in it becomes a link or a mention. Only the table sees the escapes. */
void markdown_add_cell(struct buffer *out, const char *text) {
    AUTO_FREE char *fence = make_fence(text, 1);
    buffer_format(out, "%s ", fence);
    for (const char *at = text; *at; at++) {
        /* Renderers disagree about a backslash before an escaped bar. */
        bool parted = *at == '|' && at > text && at[-1] == '\\';
        buffer_format(out, "%s%s%c", parted ? " " : "", *at == '|' ? "\\" : "", *at);
    }
    buffer_format(out, " %s", fence);
}

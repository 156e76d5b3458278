/* A search's report as Markdown, for the summary page of a CI job. */
#include "report/check/views.h"
#include "store/names.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_GROUPS = 50, SHORTEST_FENCE = 3 };

/* Backticks that no run of them in the text can end. */
static char *make_fence(const char *text, size_t shortest) {
    size_t length = shortest;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        length = strspn(at, "`") < length ? length : strspn(at, "`") + 1;
    return memset(memory_new(length + 1, 1), '`', length);
}

static void add_block(struct buffer *out, const char *text) {
    AUTO_FREE char *fence = make_fence(text, SHORTEST_FENCE);
    buffer_format(out, "\n%stext\n%s%s%s\n", fence, text,
                  *text && text[strlen(text) - 1] == '\n' ? "" : "\n", fence);
}

/* As code, so that no name in it becomes a link or a mention. Only the table sees the escapes. */
static void add_cell(struct buffer *out, const char *text) {
    AUTO_FREE char *fence = make_fence(text, 1);
    buffer_format(out, "%s ", fence);
    for (const char *at = text; *at; at++) {
        /* Renderers disagree about a backslash before an escaped bar. */
        bool parted = *at == '|' && at > text && at[-1] == '\\';
        buffer_format(out, "%s%s%c", parted ? " " : "", *at == '|' ? "\\" : "", *at);
    }
    buffer_format(out, " %s", fence);
}

void check_report_markdown(struct buffer *out, const struct check_report *report) {
    const struct verdict_counts *verdicts = &report->verdicts;
    AUTO_FREE char *command = check_report_command(report);
    AUTO_FREE char *headline = check_report_headline(report);
    AUTO_BUFFER struct buffer text = {0};
    check_report_text(&text, report);
    const char *word = report->stopped ? "stopped" : "passed";
    buffer_format(out, "## rewind check: %s\n", report->failure ? "failed" : word);
    add_block(out, command);
    buffer_format(out, "\n%s\n\n| Runs | First | Outcome |\n|---:|---|---|\n", headline);
    for (size_t i = 0; i < verdicts->group_count && i < SHOWN_GROUPS; i++) {
        char id[DIGEST_HEX_SIZE];
        buffer_format(out, "| %" PRIu64 " | `%s` | ", verdicts->groups[i].count,
                      names_shorten(&verdicts->groups[i].first, id));
        AUTO_FREE char *title = redact_text(&report->redaction, verdicts->groups[i].title);
        add_cell(out, title);
        buffer_format(out, " |\n");
    }
    const char *rest = (const char *)text.data + strlen(headline);
    rest += strspn(rest, " \n");
    if (*rest)
        add_block(out, rest);
}

/* A search's report as Markdown, for the summary page of a CI job. */
#include "report/format/markdown.h"
#include "report/check/views.h"
#include "store/names.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_GROUPS = 50 };

void check_report_markdown(struct buffer *out, const struct check_report *report) {
    const struct verdict_counts *verdicts = &report->verdicts;
    AUTO_FREE char *command = check_report_command(report);
    AUTO_FREE char *headline = check_report_headline(report);
    AUTO_BUFFER struct buffer text = {0};
    check_report_text(&text, report);
    const char *word = report->stopped ? "stopped" : "passed";
    buffer_format(out, "## rewind check: %s\n", report->failure ? "failed" : word);
    markdown_add_block(out, command);
    buffer_format(out, "\n%s\n\n| Runs | First | Outcome |\n|---:|---|---|\n", headline);
    for (size_t i = 0; i < verdicts->group_count && i < SHOWN_GROUPS; i++) {
        char id[DIGEST_HEX_SIZE];
        buffer_format(out, "| %" PRIu64 " | `%s` | ", verdicts->groups[i].count,
                      names_shorten(&verdicts->groups[i].first, id));
        AUTO_FREE char *title = redact_text(&report->redaction, verdicts->groups[i].title);
        markdown_add_cell(out, title);
        buffer_format(out, " |\n");
    }
    const char *rest = (const char *)text.data + strlen(headline);
    rest += strspn(rest, " \n");
    if (*rest)
        markdown_add_block(out, rest);
}

/* A search's report as JUnit XML: one test case for the search, and one for each that it saw. */
#include "report/format/junit.h"
#include "report/check/views.h"
#include "store/names.h"

#include <inttypes.h>

static void add_observation(struct junit_writer *suite, const struct observation *observation,
                            const struct observation_count *count) {
    char id[DIGEST_HEX_SIZE];
    if (observation->kind == OBSERVATION_SOMETIMES) {
        junit_add_case(suite, (struct junit_entry){"sometimes", observation->name,
                                                   observation->satisfied ? NULL : "skipped",
                                                   "no run satisfied it", "", 0});
        return;
    }
    if (observation->kind == OBSERVATION_PATTERN) {
        if (!observation->satisfied)
            junit_add_case(suite, (struct junit_entry){"property", observation->name, "skipped",
                                                       "it matched no file in any run", "", 0});
        return;
    }
    AUTO_FREE char *body =
        memory_format("It failed in %" PRIu64 " of %" PRIu64 " runs. To see the first again:\n"
                      "  rewind replay %s\n",
                      count->failures, count->runs, names_shorten(&count->first_failure, id));
    junit_add_case(suite,
                   (struct junit_entry){*observation->suite ? observation->suite : "tests",
                                        observation->name, observation->failure ? "failure" : NULL,
                                        observation->failure, body, 0});
}

void check_report_junit(struct buffer *out, const struct check_report *report) {
    const struct verdict_counts *verdicts = &report->verdicts;
    struct junit_writer suite = {.redaction = &report->redaction};
    AUTO_FREE char *command = check_report_command(report);
    AUTO_FREE char *headline = check_report_headline(report);
    AUTO_BUFFER struct buffer text = {0};
    check_report_text(&text, report);
    const char *unfinished = report->stopped ? "skipped" : NULL;
    junit_add_case(&suite, (struct junit_entry){"rewind.check", command,
                                                report->failure ? "failure" : unfinished,
                                                report->failure ?: headline,
                                                (const char *)text.data, report->virtual_ns});
    for (size_t i = 0; i < verdicts->seen.observation_count; i++)
        add_observation(&suite, &verdicts->seen.observations[i], &verdicts->counts[i]);
    junit_finish(&suite, out, "rewind check", report->virtual_ns);
}

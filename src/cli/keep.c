#include "cli/keep.h"

#include "cli/print.h"
#include "report/run/run_report.h"
#include "report/run/summary.h"
#include "store/names.h"

bool keep_recording(struct recording *recording, const struct store *store, struct error *err) {
    return recording_keep(recording, store, true, err) &&
           names_set_last(store, &recording->record.id, err);
}

bool keep_explain(const struct store *store, const struct run_record *record, struct error *err) {
    AUTO_RUN_REPORT struct run_report run_report;
    if (!run_report_read(&run_report, store, record, err))
        return false;
    AUTO_FREE char *explanation = summary_explanation(record);
    if (explanation)
        print_note("%s", explanation);
    if (run_report.assertions.count)
        print_note("the program broke %s",
                   run_report.assertions.count > 1 ? "assertions" : "an assertion");
    AUTO_BUFFER struct buffer lines = {0};
    run_report_ending_text(&lines, &run_report);
    print_buffer(stderr, &lines);
    return true;
}

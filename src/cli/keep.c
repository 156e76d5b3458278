#include "cli/keep.h"

#include "cli/print.h"
#include "cli/story.h"
#include "cli/summary.h"
#include "store/names.h"

bool keep_recording(struct recording *recording, const struct store *store, struct error *err) {
    return recording_keep(recording, store, true, err) &&
           names_set_last(store, &recording->record.id, err);
}

bool keep_explain(const struct store *store, const struct run_record *record, struct error *err) {
    AUTO_STORY struct story story;
    if (!story_read(&story, store, record, err))
        return false;
    AUTO_FREE char *explanation = summary_explanation(record);
    if (explanation)
        print_note("%s", explanation);
    if (story.assertions.count)
        print_note("the program broke %s",
                   story.assertions.count > 1 ? "assertions" : "an assertion");
    story_print_ending(&story, stderr);
    return true;
}

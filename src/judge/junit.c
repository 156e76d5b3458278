/* junit=PATH: the reports that a run left in the guest. */
#include "judge/hearing.h"
#include "judge/junit_reader.h"
#include "run/inspect.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct collector {
    const struct hearing *hearing;
    struct junit_reader *reader; /* of the file in hand, or NULL */
    char *path;
    size_t reports;
};

/* A run that has failed has an excuse for a report that is missing or cut short. */
static void complain(const struct hearing *hearing, const char *path, const char *problem) {
    if (outcome_passed(hearing->verdict->outcome))
        findings_add(hearing->findings, property_name(PROPERTY_JUNIT), 0, NULL, "%s %s", path,
                     problem);
}

static void finish_file(struct collector *collector) {
    struct error problem;
    if (collector->reader && !junit_reader_finish(collector->reader, &problem)) {
        error_wrap(&problem, "is not a JUnit report");
        complain(collector->hearing, collector->path, problem.message);
    }
    free(collector->path);
    collector->path = NULL;
    collector->reader = NULL;
}

static bool begin_file(void *context, const struct guest_file *file, struct error *err UNUSED) {
    struct collector *collector = context;
    const char *extension = strrchr(file->path, '.');
    finish_file(collector);
    if (S_ISREG(file->facts.mode) &&
        (file->facts.depth == 0 || (extension && strcmp(extension, ".xml") == 0))) {
        collector->reader = junit_reader_create(collector->hearing->findings);
        collector->path = memory_copy_string(file->path);
        collector->reports++;
    }
    return true;
}

static bool add_data(void *context, struct machine_bytes data, struct error *err UNUSED) {
    struct collector *collector = context;
    if (collector->reader)
        junit_reader_feed(collector->reader, data.data, data.size);
    return true;
}

bool hear_junit(const struct hearing *hearing, struct machine *machine, struct error *err) {
    CLEANUP(string_list_free) struct string_list patterns = {0};
    CLEANUP(string_list_free) struct string_list warnings = {0};
    size_t index = 0;
    for (const struct property *property;
         (property = properties_next(hearing->properties, PROPERTY_JUNIT, &index));)
        string_list_add(&patterns, property->argument);
    struct file_request request = {
        .paths = (const char *const *)patterns.items,
        .flags = ABI_FILES_GLOB | ABI_FILES_CHILDREN | ABI_FILES_CONTENTS | ABI_FILES_THROUGH_LINKS,
        .warnings = &warnings,
    };
    const char *path = patterns.count ? patterns.items[0] : "";
    struct collector collector = {.hearing = hearing};
    struct file_visitor visitor = {begin_file, add_data, &collector};
    bool ok = inspect_files(machine, &request, &visitor, err);
    finish_file(&collector);
    if (ok && collector.reports == 0)
        complain(hearing, path, "is not there at the end of the run");
    return ok || error_wrap(err, "cannot read %s in the guest", path);
}

#include "cli/disclosure.h"

#include "cli/print.h"
#include "store/names.h"

#include <inttypes.h>

enum { NAMED_SECRETS = 20 };

bool disclosure_check(const struct secrets *secrets, const struct arguments *arguments,
                      struct error *err) {
    const struct string_list *lines = &secrets->lines;
    bool allowed = arguments_has(arguments, "allow-secrets");
    size_t named = arguments_has(arguments, "json") && !allowed ? lines->count : NAMED_SECRETS;
    for (size_t i = 0; i < lines->count && i < named; i++)
        print_note("%s likely secret: %s", allowed ? "warning: it carries a" : "it would carry a",
                   lines->items[i]);
    if (lines->count > named)
        print_note("and %zu more, which --json lists", lines->count - named);
    if (secrets->unsearched)
        print_note("warning: %" PRIu64 " compressed file%s of an erofs image could be checked for "
                   "secrets by name only",
                   secrets->unsearched, plural(secrets->unsearched));
    if (allowed || !lines->count)
        return true;
    error_set(err, "it would carry %zu likely secret%s, so nothing was written", lines->count,
              plural(lines->count));
    return error_hint(err, "record the run again without them, or add --allow-secrets if whoever "
                           "gets the file may have them");
}

void disclosure_print(const char *subject, const struct run_record *record, bool replayable) {
    const struct run_spec *spec = &record->spec;
    char id[DIGEST_HEX_SIZE];
    if (!replayable) {
        print_note("%s shows the run's command, whole environment and output, and the paths and "
                   "arguments that it used",
                   subject);
        return;
    }
    if (spec->host)
        print_note("%s carries the run's environment, input and output, every file that it read, "
                   "and the names in each directory that it listed: `rewind show %s --inputs` "
                   "lists them",
                   subject, names_shorten(&record->id, id));
    else
        print_note("%s carries the run's environment, input and output, and the contents of every "
                   "file in its root, whether or not the run read it",
                   subject);
    for (size_t i = 0; i < spec->mounts.count; i++)
        print_note("it also carries every file mounted at %s, whether or not the run read it",
                   spec->mounts.items[i].path);
}

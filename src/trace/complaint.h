/* What a failing run says is wrong: which test failed, and which assertion. It knows how the common
 * runners and languages print those. */
#pragma once

#include "base/text.h"
#include "trace/reader.h"

/* Each string is safe to print, or NULL if it is not known. A zeroed one is empty. */
struct complaint {
    char *test;
    char *assertion;
    char *file; /* of the assertion */
    unsigned line;
    struct string_list lines; /* the few in which the output says so */
};

/* Takes the first of each in the run's output, but an exception that ends it before any other.
 * The caller releases *out in any case. */
bool complaint_read(struct complaint *out, struct trace *trace, struct error *err);
/* The same from a text. */
void complaint_parse(struct complaint *out, const char *output);
void complaint_free(struct complaint *complaint);

/* The report of `check` or `merge` as files for CI. */
#pragma once

#include "cli/redaction.h"
#include "judge/verdict_counts.h"

/* It borrows its parts. */
struct check_account {
    const struct string_list *command;
    const struct redaction *redaction; /* for all but the headline and text; may be NULL */
    const struct verdict_counts *verdicts;
    const char *headline;
    const char *text;    /* the whole report, which starts with the headline */
    const char *failure; /* a line about it, or NULL if nothing failed */
    bool unfinished;
    uint64_t virtual_ns; /* of the unperturbed run, which unlike real time is the same each time */
};

#define OPTIONS_OF_REPORT_FILES                                                                    \
    {"junit", "FILE", "Also write the result as JUnit XML.", 0}, {                                 \
        "summary", "FILE", "Also write the report as Markdown.", 0                                 \
    }

/* Refuses a file that could not be written, before any time is spent. */
bool check_files_prepare(const struct arguments *arguments, struct error *err);
bool check_files_write(const struct check_account *account, const struct arguments *arguments,
                       struct error *err);

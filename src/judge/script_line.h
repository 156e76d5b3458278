/* Finds the line of a shell script or makefile that started a process. Shells and make have no
 * debug information, so it goes by the process's command line. */
#pragma once

#include "base/text.h"
#include "trace/reader.h"

/* A zeroed one is empty. */
struct script_origin {
    char *script;               /* as it was named to its interpreter, or NULL */
    struct string_list command; /* what the process executes, unless that is the script itself */
};

/* Finds the nearest script or makefile above the process that has `tid` at `step`. A process that
 * has only been forked by then goes by what it executes later. The caller releases *out. */
bool script_origin_find(struct script_origin *out, struct trace *trace, uint32_t tid, uint64_t step,
                        struct error *err);
void script_origin_free(struct script_origin *origin);

/* The one line of `text` that has the most of the command's words, or 0 if that is not clear. */
unsigned script_find_line(const char *text, const struct string_list *command);

/* Who waits for whom at the end of a run that hangs, in the terms of the program's language. The
 * kernel knows only that a runtime's threads wait for futexes. */
#pragma once

#include "base/json.h"
#include "report/stack/source_location.h"

struct wait_line {
    char *text; /* "goroutine 7 waits for the mutex 0x5a3c40, which ...", safe to print */
    struct source_location location;
    uint32_t pid;
    uint32_t tid, awaited_tid; /* each may be 0 */
    uint64_t goroutine, task;  /* likewise */
};

/* A zeroed list is empty. */
struct wait_list {
    struct wait_line *items;
    size_t count, capacity;
    uint64_t step;
    size_t left_out;   /* that wait where others do, or after too many */
    bool has_language; /* so the list says more than the run's `wait` events do */
};

#define AUTO_WAIT_LIST CLEANUP(wait_list_free)

/* A line for each thread or task, but for those of a runtime or a build tool. The view is at the
 * run's end. It executes parts of the run again to learn who took a lock. The caller releases *out
 * in any case. */
bool wait_list_read(struct wait_list *out, const struct view *view, struct trace *trace,
                    struct error *err);
/* The same for a stored run. Like source_locate(), it leaves out what it cannot find. */
void wait_list_locate(struct wait_list *out, struct source_locator *locator, struct trace *trace);
void wait_list_free(struct wait_list *list);

/* Appends indented lines. */
void wait_list_text(struct buffer *out, const struct wait_list *list);
/* The caller owns the array. */
json_t *wait_list_json(const struct wait_list *list);

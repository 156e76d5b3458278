/* What is worth telling about a recorded run: where its threads were held, and how it ended. */
#pragma once

#include "cli/illegal.h"
#include "run/record.h"

#include <stdio.h>

struct story_hold {
    const struct decision *decision; /* borrowed from the record */
    uint64_t step;
    uint32_t pid, tid;
    uint64_t address;
    uint64_t held_ns; /* up to the end of the run, if it was never released */
    char *thread;     /* as a label */
    char *place;      /* "FILE+0xOFFSET", or empty */
    char *point;      /* the last of the SDK's points that the thread passed, in words; or NULL */
};

struct story_line {
    char *text; /* plain */
    uint64_t step;
    uint32_t tid; /* or 0 if it is about no thread */
};

/* A zeroed one is empty. */
struct story {
    struct story_hold *holds;
    size_t hold_count;
    /* The fatal signal, illegal instructions, each waiting thread, or the kernel's last words. */
    struct story_line *ending;
    size_t ending_count, ending_capacity;
    struct illegal_list illegal;
    struct string_list assertions; /* a line for each of the first few that were broken */
};

#define AUTO_STORY CLEANUP(story_free)

/* The caller releases *out in any case, and before the record. */
bool story_read(struct story *out, const struct store *store, const struct run_record *record,
                struct error *err);
void story_free(struct story *story);

/* Each line is indented. */
void story_print_holds(const struct story *story, FILE *out);
void story_print_ending(const struct story *story, FILE *out);

/* One line about the event at `index`, naming its thread. The caller frees *out. */
bool story_tell_event(struct trace *trace, uint64_t index, char **out, struct error *err);

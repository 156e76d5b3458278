/* Keeps snapshots of the machine in memory, for moving backwards. Each distinct page is held once,
 * and not at all if a stored keyframe has it. */
#pragma once

#include "base/u64_map.h"
#include "machine/machine.h"
#include "store/pages.h"

struct checkpoint {
    uint64_t time;
    uint64_t next_event; /* in the trace */
    bool altered;        /* it is of a fork */
    struct buffer state, entries;
};

/* A zeroed one is empty. */
struct checkpoints {
    struct checkpoint *items; /* the recorded run's by time, and then the fork's */
    size_t count, capacity;
    struct buffer pages;  /* of struct kept_page */
    struct u64_map index; /* from a digest's key to one more than its place there */
    uint64_t held_pages;
};

void checkpoints_free(struct checkpoints *list);

/* For a machine that has just been loaded from a keyframe. */
void checkpoints_note_stored(struct checkpoints *list, struct machine *machine);

/* To make room it drops others, most readily far from this one, but never a fork's first. */
void checkpoints_take(struct checkpoints *list, struct machine *machine, uint64_t next_event,
                      bool altered);
void checkpoints_drop_altered(struct checkpoints *list);

/* The last that is not after `time`, or NULL. It is good until the list next changes. */
const struct checkpoint *checkpoints_find(const struct checkpoints *list, uint64_t time,
                                          bool altered);
bool checkpoints_load(struct checkpoints *list, const struct checkpoint *checkpoint,
                      struct machine *machine, struct page_store *store, struct error *err);

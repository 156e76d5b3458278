/* What a test runner's agent has said of the code in the process that runs its tests. It only
 * guides the search. */
#pragma once

#include "base/buffer.h"
#include "trace/describe.h"

enum code_role {
    CODE_OTHER,
    CODE_PROJECT, /* whose conflicts are tried first */
    CODE_RUNTIME, /* a scheduler, an allocator or the runner, whose conflicts are ignored */
    /* The runtime's code for queues that the project uses. It is sound, so all that matters is who
     * takes a queue's lock first. */
    CODE_CHANNEL,
    /* An instruction with which a runtime resumes one of its own threads, such as a goroutine. The
     * address that it reads tells which. */
    CODE_SWITCH,
    CODE_START, /* with which it makes a new one, and writes to that address */
    CODE_ROLE_COUNT,
};

/* A zeroed one is empty. */
struct code_map {
    struct buffer ranges;
    uint64_t switch_address; /* or 0 */
    struct {
        uint64_t first, end;
    } start;
};

/* `ranges` is pairs of addresses, each a start and an end, with spaces between all of them. What
 * cannot be understood is left out. */
void code_map_add(struct code_map *map, struct event_part role, struct event_part ranges);
/* `map` may be NULL. */
enum code_role code_map_role(const struct code_map *map, uint64_t address);
void code_map_free(struct code_map *map);

/* For the survey of a runtime that has threads of its own, as Go has. Goroutines that take turns on
 * one thread could as well have run on two, so each gets its own slot. */
#pragma once

#include "base/u64_map.h"
#include "search/analysis/code_map.h"
#include "search/analysis/conflicts.h"

struct goroutine_slots {
    const struct code_map *code;
    struct conflicts *conflicts;
    /* The first two are by the address that a switch reads. */
    struct u64_map slots;  /* one more than each */
    struct u64_map starts; /* who wrote there, and when, since it was last resumed */
    struct u64_map operands;
};

/* Follows an access in the address space `space`, and changes `*slot` if that resumes another
 * goroutine. Returns false if the access is not worth analysing. */
bool goroutine_slots_follow(struct goroutine_slots *self, const struct engine *engine,
                            uint64_t space, const struct engine_access *access, unsigned *slot);
void goroutine_slots_free(struct goroutine_slots *self);

/* Finds who took a lock that does not record its owner, as Go's do not, by going back to when it
 * was last free. */
#pragma once

#include "debug/reverse/timeline.h"
#include "debug/stack/stack.h"

/* The lock is taken while the lowest bit at `address` is set. The view is of the timeline, which is
 * left just before that happened. *out stays empty if it cannot be told. */
bool lock_taker_find(struct stack *out, struct timeline *timeline, const struct view *view,
                     uint32_t pid, uint64_t address, struct error *err);

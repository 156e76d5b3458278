/* Finds who took a lock, by going back to when it was last free. */
#pragma once

#include "debug/reverse/timeline.h"
#include "debug/stack/stack.h"

/* The view is of the timeline, which is left just before the lock was taken. *out stays empty if it
 * cannot be told. */
bool lock_taker_find(struct stack *out, struct timeline *timeline, const struct view *view,
                     uint32_t pid, struct ownerless_lock lock, struct error *err);

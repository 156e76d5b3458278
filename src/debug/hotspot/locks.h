/* Says what a Java thread waits for, and which monitors it holds. */
#pragma once

#include "debug/hotspot/threads.h"

/* Fills in those parts of a stack that has its Java frames. */
void locks_describe(struct stack *stack, const struct java_wait *wait);

/* "the monitor of Account@ff0a1b80, held by thread 12 (refund)", or NULL if it waits for nothing
 * that can be named. The caller frees it. */
char *locks_describe_wait(struct jvm *jvm, const struct java_wait *wait);

/* The requests that Node gives to libuv's pool of threads. Each is known by its address. */
#pragma once

#include "debug/language/language.h"

/* Where each kind has the part that the pool sees. libuv's structures are part of its ABI, and so
 * the same in all of version 1. */
enum { UV_FILE_WORK = 336, UV_TASK_WORK = 88, UV_LOOKUP_WORK = 72 };

enum { UV_FILE_RESULT = 88 };

/* As for struct event_loop_model. */
uint64_t v8_request_of(const struct stack *stack);

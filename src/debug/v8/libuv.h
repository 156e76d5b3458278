/* Node's event loop. Every build exports libuv's functions, or links to them. */
#pragma once

#include "debug/language/event_loop.h"

extern const struct event_loop_model libuv_loop;

/* Rust, whose frames are native ones. All that the debugger must be told is where it panics. */
#pragma once

#include "debug/language/language.h"

extern const struct language rust_language;

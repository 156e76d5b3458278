/* Go, whose frames are native ones, but whose threads take turns at running goroutines. */
#pragma once

#include "debug/language/language.h"

extern const struct language go_language;

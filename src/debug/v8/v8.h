/* JavaScript, as Node runs it. */
#pragma once

#include "debug/language/language.h"

extern const struct language v8_language;

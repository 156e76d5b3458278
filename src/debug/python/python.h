/* CPython 3.9 to 3.14, with or without the GIL. */
#pragma once

#include "debug/language/language.h"

extern const struct language python_language;

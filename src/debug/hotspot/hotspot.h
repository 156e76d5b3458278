/* Java, and whatever else runs on a HotSpot JVM of version 11 or later. */
#pragma once

#include "debug/language/language.h"

extern const struct language java_language;

/* Guesses from a setting's name and value whether it holds a secret. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether a setting of this name, such as DB_PASSWORD or apiKey, holds a secret with this value. */
bool secret_is_named(const char *name, size_t name_size, const char *value, size_t value_size);
/* Whether it is long, and mixes letters and digits more than words and numbers do. */
bool secret_looks_random(const char *value, size_t size);

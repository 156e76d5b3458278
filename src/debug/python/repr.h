/* Prints objects much as repr() does, without running any of the program's code. */
#pragma once

#include "debug/python/reader.h"

/* Appends one line that is safe for a terminal. What is long or deep is cut short with "...". An
 * instance of a class is shown with its attributes: Wallet(balance=3). */
void python_repr(const struct python *py, uint64_t object, struct buffer *out);

/* Appends the shortest text that reads back as this number, in Python's form. */
void python_repr_float(double number, struct buffer *out);

/* Reads a UTF-8 text file that a user wrote. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Gives the text without its byte order mark. A file that is not UTF-8, or has a NUL in it, is
 * refused, so the result is a C string. *out starts empty. */
bool text_file_read(const char *path, struct buffer *out, struct error *err);
/* The same for one that a program has written, which may be far larger. */
bool text_file_read_up_to(const char *path, size_t limit, struct buffer *out, struct error *err);

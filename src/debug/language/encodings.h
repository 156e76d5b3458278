/* The encodings in which runtimes keep their strings and the names of their files. */
#pragma once

#include "base/buffer.h"

/* Unlike the C library's conversions, this takes any number, as a damaged string may have. */
void encoding_append_utf8(struct buffer *out, uint32_t code_point);

/* Appends part of a URL, with each %XX replaced by its byte. */
void encoding_append_unescaped(struct buffer *out, const char *text, size_t size);

/* C expressions over a frame's variables: locals, arguments, statics, globals and thread-locals,
 * `->`, `.`, `[]`, `*`, `&`, `::`, casts, sizeof, arithmetic, numbers and $registers. */
#pragma once

#include "debug/language/path.h"
#include "debug/values/value.h"

/* If it follows a pointer to where nothing is mapped, *bad_pointer is set to the part that is that
 * pointer, and the caller frees it. */
enum evaluation_status expression_parse(struct value *out, char **bad_pointer,
                                        const struct frame_state *frame, const char *text,
                                        struct error *err);

/* Whether one of its names is a local variable of the frame. */
bool expression_has_local(const struct frame_state *frame, const char *text);

/* Looks up the name of a variable or a type, as seen from a frame. */
#pragma once

#include "debug/values/value.h"

/* Returns false to stop. */
typedef bool local_visitor(void *context, Dwarf_Die *variable, const char *name);

/* The frame's variables that are in scope, from its innermost block outwards. */
void names_visit_locals(const struct frame_state *frame, local_visitor *visit, void *context);

/* An argument, a local, or a member of `this`. */
bool names_find_local(const struct frame_state *frame, const char *name, struct value *out);

/* A global, static, thread-local or enumerator, in the frame's file, then its module, then the
 * others. Namespaces, classes and functions may be given before it with "::", or left out. */
bool names_find_global(const struct frame_state *frame, const char *name, struct value *out);

/* With `tag` 0, any type of that name. */
bool names_find_type(const struct frame_state *frame, int tag, const char *name, struct type *out);
/* Replaces a struct that is only declared with its definition, if any file has one. */
void names_complete(const struct frame_state *frame, struct type *type);

/* Java values as text, on one line and safe for a terminal. No Java code is run for it. */
#pragma once

#include "debug/hotspot/heap.h"

void java_print_type(struct jvm *jvm, const struct object_value *value, struct buffer *out);
void java_print_value(struct jvm *jvm, const struct object_value *value, struct buffer *out);
/* Only what tells it from others: "Account@ff0a1b80", or for a java.lang.Class "Account.class". */
void java_print_identity(struct jvm *jvm, uint64_t object, struct buffer *out);

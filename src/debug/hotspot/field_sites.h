/* The compilers record a bytecode only for calls, safepoints and what may throw. This finds that of
 * an instruction in between which loads or stores a field, by the field's offset. */
#pragma once

#include "debug/hotspot/code_cache.h"

enum { FIELD_SITE_MAX_CALLS = 3 };

struct field_site {
    uint32_t outer; /* the scope that the outermost of `calls` is inlined into, or 0 */
    struct {
        const struct java_method *method;
        uint32_t index;
    } calls[FIELD_SITE_MAX_CALLS]; /* outermost first */
    size_t count;
};

bool field_site_find(struct jvm *jvm, const struct code_blob *blob, uint64_t pc,
                     struct field_site *out);

#include "engine/soft/dormant_code.h"

#include "base/digest.h"
#include "engine/x86.h"

#include <stdlib.h>

struct dormant_frame {
    struct digest digest;
    struct code_frame *code; /* or NULL while it is in use */
};

static struct dormant_frame *entry_at(const struct dormant_code *dormant, size_t index) {
    return (struct dormant_frame *)dormant->entries.data + index;
}

void dormant_code_add(struct dormant_code *dormant, const uint8_t *page, struct code_frame *code) {
    struct digest digest = digest_of(page, PAGE_BYTES);
    uint64_t *number = u64_map_at(&dormant->index, digest_key(&digest));
    if (!*number) {
        buffer_append(&dormant->entries, &(struct dormant_frame){0}, sizeof(struct dormant_frame));
        *number = BUFFER_COUNT(&dormant->entries, struct dormant_frame);
    }
    free(entry_at(dormant, *number - 1)->code);
    *entry_at(dormant, *number - 1) = (struct dormant_frame){digest, code};
}

struct code_frame *dormant_code_take(struct dormant_code *dormant, const uint8_t *page) {
    if (!dormant->entries.size)
        return NULL;
    struct digest digest = digest_of(page, PAGE_BYTES);
    uint64_t number = u64_map_get(&dormant->index, digest_key(&digest));
    if (!number || !digest_equal(&entry_at(dormant, number - 1)->digest, &digest))
        return NULL;
    struct code_frame *code = entry_at(dormant, number - 1)->code;
    entry_at(dormant, number - 1)->code = NULL;
    return code;
}

void dormant_code_free(struct dormant_code *dormant) {
    for (size_t i = 0; i < BUFFER_COUNT(&dormant->entries, struct dormant_frame); i++)
        free(entry_at(dormant, i)->code);
    buffer_free(&dormant->entries);
    u64_map_free(&dormant->index);
}

/* The translations of pages that have been overwritten whole, kept by what the page held.
 *
 * Going back to a snapshot wipes the programs that the guest has read since. The next run reads
 * them again, often into other frames, and finds their code here. */
#pragma once

#include "base/buffer.h"
#include "base/u64_map.h"

struct code_frame;

/* A zeroed one is empty. */
struct dormant_code {
    struct buffer entries;
    struct u64_map index; /* one more than an entry's, by the start of its digest */
};

/* Takes over `code`, which must be right for a page with these contents. */
void dormant_code_add(struct dormant_code *dormant, const uint8_t *page, struct code_frame *code);
/* Returns NULL if there is none. Otherwise the caller owns it. */
struct code_frame *dormant_code_take(struct dormant_code *dormant, const uint8_t *page);
void dormant_code_free(struct dormant_code *dormant);

#include "search/analysis/shadow.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_LINES = 1 << 16, /* 16 MiB of guest memory, which takes 160 MiB here */
    CHAIN_BITS = 15,
    SWEPT_CELLS = 48,
    LONGEST_SEARCH = 256,
};

static uint32_t *chain_of(const struct shadow *shadow, uint64_t key) {
    return &shadow->chains[key * 0x9e3779b97f4a7c15ULL >> (64 - CHAIN_BITS)];
}

/* Returns the number of a line that is in no chain and has nothing in it. */
static uint32_t take_line(struct shadow *shadow) {
    if (shadow->line_count < MAX_LINES) {
        shadow->lines = (struct shadow_line **)memory_grow(
            (void *)shadow->lines, &shadow->line_capacity, shadow->line_count + 1,
            sizeof(struct shadow_line *));
        shadow->lines[shadow->line_count++] = memory_new(1, sizeof **shadow->lines);
        return shadow->line_count;
    }
    struct shadow_line *line = NULL;
    for (size_t i = 0;
         i < LONGEST_SEARCH && (!line || line->has_objects || line->used < SWEPT_CELLS); i++) {
        shadow->hand = shadow->hand % MAX_LINES + 1;
        line = shadow->lines[shadow->hand - 1];
    }
    uint32_t *link = chain_of(shadow, line->key);
    while (*link != shadow->hand)
        link = &shadow->lines[*link - 1]->next;
    *link = line->next;
    memset(line, 0, sizeof *line);
    return shadow->hand;
}

struct shadow_line *shadow_line(struct shadow *shadow, uint64_t key) {
    if (!shadow->chains)
        shadow->chains = memory_new(1 << CHAIN_BITS, sizeof *shadow->chains);
    uint32_t *chain = chain_of(shadow, key);
    for (uint32_t at = *chain; at; at = shadow->lines[at - 1]->next)
        if (shadow->lines[at - 1]->key == key)
            return shadow->lines[at - 1];
    uint32_t number = take_line(shadow);
    struct shadow_line *line = shadow->lines[number - 1];
    line->key = key;
    line->next = *chain;
    *chain = number;
    return line;
}

void shadow_free(struct shadow *shadow) {
    for (size_t i = 0; i < shadow->line_count; i++)
        free(shadow->lines[i]);
    free((void *)shadow->lines);
    free(shadow->chains);
    *shadow = (struct shadow){0};
}

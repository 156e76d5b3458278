/* Evaluates DWARF expressions, which say where a variable or a saved register is. */
#pragma once

#include "debug/dwarf/frame_state.h"

enum { LOCATION_MAX_BYTES = 128 };

/* A zeroed one has been optimised out. */
struct location {
    bool in_memory;
    uint64_t address;
    /* Otherwise these, from registers or computed. */
    uint8_t bytes[LOCATION_MAX_BYTES];
    bool known[LOCATION_MAX_BYTES];
    uint64_t homes[LOCATION_MAX_BYTES]; /* of those that were read from memory, or 0 */
    const char *absence; /* why bytes are not known, if the optimiser is not the reason */
};

/* Of a variable in the frame's module. */
void location_of(struct location *out, const struct frame_state *frame, Dwarf_Die *variable);
void location_evaluate(struct location *out, const struct frame_state *frame, const Dwarf_Op *ops,
                       size_t count);
void location_hold(struct location *out, const void *bytes, size_t size);

/* `process` may be NULL unless it is in memory. */
bool location_read(const struct location *location, struct process *process, void *out,
                   size_t size);
struct location location_advance(const struct location *location, uint64_t offset);
/* Whether its first `size` bytes are together in memory, as a field of a split variable may be. */
bool location_address(const struct location *location, uint64_t size, uint64_t *out);

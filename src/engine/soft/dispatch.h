/* Deciding what runs next, between blocks. */
#pragma once

#include "engine/soft/lower/translate.h"

struct soft;

/* Delivers what is due and runs what helpers must, until there is translated code to enter, which
 * it returns, or the run stops, when it returns NULL. `from` is the way out that led here, if its
 * block wants to be joined to the next. */
const uint8_t *dispatch(struct soft *engine, const struct exit_site *from, enum block_mode wanted);

/* Called by trampoline_exit; returns as dispatch() does. */
const uint8_t *dispatch_exit(struct soft *engine, const struct exit_site *in_code);

/* Runs the instruction at rip with its helper. */
void dispatch_emulate(struct soft *engine, const struct emulation *emulation);

/* What follows an instruction that was run alone. */
void dispatch_complete(struct soft *engine);

void dispatch_stop(struct soft *engine, struct engine_exit exit);

static inline void dispatch_count(struct cpu *cpu, uint64_t instructions, bool user) {
    cpu->counts.instructions += instructions;
    cpu->counts.user_instructions += user ? instructions : 0;
}

/* Indirect jumps, calls and returns, which find their code without leaving translated code.
 *
 * With the guest's target in r11, each goes straight through a table to a guess, and the guess
 * checks itself. A wrong one tries the fallback table, and only then asks the dispatcher. Guest
 * calls and returns are host calls and returns, so that the host predicts them: a callee moves its
 * host return address into a table indexed by the guest's rsp, where the return finds it. */
#pragma once

#include "engine/soft/code_cache.h"

struct soft;

/* Writes the shared code, and empties the tables. */
void lookup_reset(struct soft *engine);

/* `entry` is the kind of lookup: ENTRY_PLAIN for a return. */
void lookup_remember(struct soft *engine, bool user, uint64_t address, enum entry entry,
                     const struct block *block);
void lookup_forget(struct soft *engine, bool user, uint64_t address);

/* All of these overwrite r10 and the flags. */
void lookup_emit_transfer(struct soft *engine, struct emitter *out, bool user, enum entry entry);
void lookup_emit_check(struct soft *engine, struct emitter *out, bool user, uint64_t address,
                       enum entry entry);
void lookup_emit_call_arrival(struct soft *engine, struct emitter *out, bool user);
/* The guest's return address was at its rsp + `lag`; `popped` more is added to rsp on the way. */
void lookup_emit_return(struct soft *engine, struct emitter *out, bool user, int32_t lag,
                        int32_t popped);

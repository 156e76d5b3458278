/* What each instruction does to the status flags. These tables are part of the CPU model: they
 * decide which flags are dead, and so what an interrupted guest sees. */
#pragma once

#include "engine/soft/decode/form.h"

/* Returns false for a mnemonic that is not listed, which then has no effects. Every integer
 * instruction that the host may run is listed. */
bool flag_effects_of(ZydisMnemonic mnemonic, struct flag_effects *out);

uint16_t flag_effects_condition(unsigned condition);

/* For a KIND_SHIFT whose count is known. */
struct flag_effects flag_effects_shift(const struct form *form, unsigned count);
unsigned flag_effects_count_mask(const struct form *form);

/* What a run varies besides its schedule and seed: an abi_variation, as flags and as fields. */
#pragma once

#include "base/units.h"
#include "guest/plan.h"
#include "run/fields.h"

#define VARIATION_MAX_CLOCK_OFFSET_NS (NS_PER_SECOND * 86400 * 366)

/* Each is the name of a flag, and of a field. */
enum variation_part {
    VARIATION_DIR_ORDER,
    VARIATION_CLOCK,
    VARIATION_SPEED,
    VARIATION_IO,
    VARIATION_DISK,
    VARIATION_PARTS,
};

const char *variation_name(enum variation_part part);
bool variation_parse(struct abi_variation *variation, enum variation_part part, const char *text,
                     struct error *err);
/* NULL if that part is not varied. The caller frees the result. */
char *variation_format(const struct abi_variation *variation, enum variation_part part);

/* Takes each part that `change` varies. */
void variation_merge(struct abi_variation *variation, const struct abi_variation *change);

/* The fields' names start with `prefix`. */
void variation_to_fields(const struct abi_variation *variation, const char *prefix,
                         struct fields *out);
bool variation_from_fields(struct abi_variation *out, const char *prefix,
                           const struct fields *fields, struct error *err);

/* How virtual time passes. docs/internals/time.md defines both models. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Part of a run's identity, beside the model's name. */
#define TIME_MODEL_VERSION 1

enum time_model_kind { TIME_MODEL_INSTRUCTIONS, TIME_MODEL_STEPS };

enum {
    TIME_MODEL_MIN_SHIFT = -2,
    TIME_MODEL_MAX_SHIFT = 7,
    TIME_MODEL_STEP_NS = 5000,
    TIME_MODEL_TEXT_SIZE = 32,
};

/* A zeroed one is the default, "instructions:0". */
struct time_model {
    enum time_model_kind kind;
    int shift; /* an instruction takes 2^shift ns; 0 under `steps` */
};

/* "instructions:S", "instructions" or "steps". */
bool time_model_parse(struct time_model *out, const char *text, struct error *err);
/* Returns `text`. */
char *time_model_format(struct time_model model, char text[TIME_MODEL_TEXT_SIZE]);

/* The time that this much work takes. */
uint64_t time_model_elapsed(struct time_model model, uint64_t instructions, uint64_t steps);
/* The fewest instructions that take at least `ns`, or UINT64_MAX if no number does. */
uint64_t time_model_instructions(struct time_model model, uint64_t ns);

/* A moment is one number that says how far a run has got. Limits, fork points, keyframes and the
 * debugger's timeline are all in moments, and this is the only place that knows their unit.
 *
 * In a run that counts instructions, a moment is that count. In any other, moments are sparse: step
 * N is at N * MOMENTS_PER_STEP, and the translator, if it emulates the run, counts on from there
 * but never as far as the next step. A limit that falls in the gap after a step's last instruction
 * is reached at the next step. */
#pragma once

#include "engine/engine.h"

#define MOMENTS_PER_STEP (1ULL << 34)
#define MOMENT_MAX_STEPS (UINT64_MAX / MOMENTS_PER_STEP)

/* These five are for sparse moments. The first takes the instructions since the step. */
static inline uint64_t moment_join(uint64_t step, uint64_t after_step) {
    return (step < MOMENT_MAX_STEPS ? step : MOMENT_MAX_STEPS) * MOMENTS_PER_STEP +
           (after_step < MOMENTS_PER_STEP ? after_step : MOMENTS_PER_STEP - 1);
}

static inline uint64_t moment_step(uint64_t moment) {
    return moment / MOMENTS_PER_STEP;
}

static inline uint64_t moment_after_step(uint64_t moment) {
    return moment % MOMENTS_PER_STEP;
}

/* Whether the point so many instructions after a step has a moment of its own. */
static inline bool moment_exists_after_step(uint64_t after_step) {
    return after_step < MOMENTS_PER_STEP;
}

/* Given the moment of a step, the moment so many instructions after the step before it. */
static inline uint64_t moment_in_previous_step(uint64_t moment, uint64_t after_step) {
    return moment - MOMENTS_PER_STEP + after_step;
}

static inline bool moments_are_sparse(enum cpu_model model) {
    return !engine_capabilities(engine_of_model(model)).counts_instructions;
}

/* Of an event, or an ending, that has this step and count. */
static inline uint64_t moment_of(enum cpu_model model, uint64_t step, uint64_t instructions) {
    return moments_are_sparse(model) ? moment_join(step, 0) : instructions;
}

/* The count that an event at this moment has, which is 0 in a run that does not count. */
static inline uint64_t moment_instructions(enum cpu_model model, uint64_t moment) {
    return moments_are_sparse(model) ? 0 : moment;
}

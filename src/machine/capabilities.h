/* What can be done with a run, given its CPU model and time model. Code above the engine's seam
 * asks this, and not which engine it has. It goes by the engine that records the run, so the
 * answers are the same when the translator emulates that one. */
#pragma once

#include "engine/engine.h"
#include "machine/time_model.h"

struct capabilities {
    /* Events and the ending have counts of instructions, and the run can be forked, or bisected,
     * between two steps. */
    bool counts_instructions;
    /* An interrupt lands on the instruction at which it falls due. Otherwise it waits for the
     * guest's next call to the monitor, which is a handoff. */
    bool interrupts_anywhere;
    /* A thread can be held at any instruction, and observers and scheduler hooks are called.
     * Otherwise it can be held only on its way into or out of a system call. */
    bool holds_anywhere;
    /* The run repeats on any host, whatever the guest asks of the CPU. */
    bool hides_host_cpu;
};

static inline struct capabilities capabilities_of(enum cpu_model cpu, struct time_model time) {
    struct engine_capabilities engine = engine_capabilities(engine_of_model(cpu));
    return (struct capabilities){
        .counts_instructions = engine.counts_instructions,
        .interrupts_anywhere = engine.counts_instructions,
        .holds_anywhere = engine.counts_instructions && time.kind == TIME_MODEL_INSTRUCTIONS,
        .hides_host_cpu = engine.hides_host_cpu,
    };
}

/* Reads the phases and outputs of a Nix build from its trace. */
#pragma once

#include "trace/reader.h"

/* Every text is the guest's. */
struct build_phase {
    char *name;
    uint64_t step, virtual_ns;
};

struct build_output {
    char *name, *path, *nar_hash;
    uint64_t nar_size, step;
};

/* A zeroed one is empty, as is that of any other kind of run. */
struct build {
    struct build_phase *phases;
    size_t phase_count, phase_capacity;
    struct build_output *outputs; /* none if the builder failed */
    size_t output_count, output_capacity;
};

#define AUTO_BUILD CLEANUP(build_free)

/* The caller releases *out, even after a failure. */
bool build_read(struct build *out, struct trace *trace, struct error *err);
void build_free(struct build *build);

/* Whether people who say `wanted` mean this phase: "check" will do for "checkPhase". */
bool build_phase_is(const void *name, size_t size, const char *wanted);
/* Whether it is checkPhase, or one like installCheckPhase. */
bool build_phase_runs_tests(const void *name, size_t size);
/* Each result is borrowed, or NULL. The first sets an error that lists the phases. */
const struct build_phase *build_find_phase(const struct build *build, const char *wanted,
                                           struct error *err);
const struct build_output *build_find_output(const struct build *build, const char *name);

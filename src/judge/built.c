/* A derivation must give the same outputs under every schedule. */
#include "judge/checks.h"

#include <string.h>

bool check_built(const struct judged_run *run, struct error *err) {
    struct build *build = &run->verdict->build;
    if (run->record->spec.derivation && !build_read(build, run->trace, err))
        return false;
    for (size_t i = 0; run->reference && i < build->output_count; i++) {
        const struct build_output *output = &build->outputs[i];
        const struct build_output *expected =
            build_find_output(&run->reference->build, output->name);
        if (expected && strcmp(expected->nar_hash, output->nar_hash) != 0)
            findings_add(run->findings, "same-nar-hash",
                         hash_bytes(EVENT_BUILT, output->name, strlen(output->name)),
                         &(struct event){.step = output->step}, "the output %s has another hash",
                         output->name);
    }
    return true;
}

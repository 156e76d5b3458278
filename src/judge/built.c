/* A derivation must give the same outputs under every schedule. */
#include "judge/hearing.h"

#include <string.h>

bool hear_built(const struct hearing *hearing, struct error *err) {
    struct build *build = &hearing->verdict->build;
    if (hearing->record->spec.derivation && !build_read(build, hearing->trace, err))
        return false;
    for (size_t i = 0; hearing->reference && i < build->output_count; i++) {
        const struct build_output *output = &build->outputs[i];
        const struct build_output *expected =
            build_find_output(&hearing->reference->build, output->name);
        if (expected && strcmp(expected->nar_hash, output->nar_hash) != 0)
            findings_add(hearing->findings, "same-nar-hash",
                         tally_key_bytes(EVENT_BUILT, output->name, strlen(output->name)),
                         &(struct event){.step = output->step}, "the output %s has another hash",
                         output->name);
    }
    return true;
}

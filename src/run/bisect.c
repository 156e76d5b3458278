#include "run/bisect.h"

#include <string.h>

enum { SIDES = 2 };

static bool send_to(const struct bisect_side *side, uint64_t instructions, struct error *err) {
    struct machine_result result;
    return runner_advance(side->runner, &(struct run_request){.spec = side->spec},
                          (struct run_limit){ENGINE_NO_LIMIT, instructions}, &result, err);
}

static bool equal_at(const struct bisect_side sides[SIDES], uint64_t instructions, bool *equal,
                     struct error *err) {
    struct digest hashes[SIDES];
    for (size_t i = 0; i < SIDES; i++) {
        if (!send_to(&sides[i], instructions, err))
            return false;
        hashes[i] = machine_hash(runner_machine(sides[i].runner));
    }
    *equal = digest_equal(&hashes[0], &hashes[1]);
    return true;
}

/* Equal machines need only one snapshot. */
static void save(const struct bisect_side *side, struct buffer *snapshot) {
    buffer_truncate(snapshot, 0);
    machine_save(runner_machine(side->runner), snapshot);
}

static bool go_back(const struct bisect_side sides[SIDES], const struct buffer *snapshot,
                    struct error *err) {
    for (size_t i = 0; i < SIDES; i++)
        if (!machine_load(runner_machine(sides[i].runner),
                          (struct machine_bytes){snapshot->data, snapshot->size}, err) ||
            !runner_resume(sides[i].runner, sides[i].spec, err))
            return false;
    return true;
}

bool bisect_pair(const struct bisect_side sides[SIDES], uint64_t limit, uint64_t *first,
                 struct error *err) {
    AUTO_BUFFER struct buffer snapshot = {0};
    uint64_t same = machine_position(runner_machine(sides[0].runner)).moment;
    bool equal = false;
    save(&sides[0], &snapshot);
    if (!equal_at(sides, limit, &equal, err))
        return false;
    for (*first = equal ? 0 : limit; *first > same + 1;) {
        uint64_t middle = same + (*first - same) / 2;
        if ((!equal && !go_back(sides, &snapshot, err)) || !equal_at(sides, middle, &equal, err))
            return false;
        if (equal) {
            save(&sides[0], &snapshot);
            same = middle;
        } else {
            *first = middle;
        }
    }
    return true;
}

static bool compare_executions(struct bisection *out, struct playback *playback,
                               const struct keyframe *matched, struct error *err) {
    struct run_context stressed = *runner_context(playback->runner);
    stressed.stress_seed = stressed.stress_seed == 1 ? 2 : 1;
    AUTO_PLAYBACK struct playback second;
    if (!playback_open(&second, &stressed, playback->record, err) ||
        !playback_jump(&second, matched, err) || !playback_jump(playback, matched, err))
        return false;
    const struct run_spec *spec = &playback->record->spec;
    uint64_t first = 0;
    if (!bisect_pair((struct bisect_side[]){{playback->runner, spec}, {second.runner, spec}},
                     out->at.moment, &first, err))
        return false;
    if (first) {
        out->at.moment = first;
        out->same_until = first - 1;
    }
    return true;
}

static bool locate(struct bisection *out, struct playback *playback, const struct keyframe *matched,
                   struct error *err) {
    struct bisect_side side = {playback->runner, &playback->record->spec};
    struct engine_registers registers;
    if (!playback_jump(playback, matched, err) || !send_to(&side, out->at.moment - 1, err))
        return false;
    machine_registers(runner_machine(side.runner), &registers);
    out->rip = registers.rip;
    if (!send_to(&side, out->at.moment, err))
        return false;
    out->at = machine_position(runner_machine(side.runner));
    return true;
}

bool bisect(struct bisection *out, struct playback *playback, const struct keyframe *matched,
            const struct difference *difference, struct error *err) {
    *out = (struct bisection){
        .at = machine_position(runner_machine(playback->runner)),
        .same_until = matched ? matched->moment : 0,
    };
    /* An event that fails to come is missed at the instruction where it was due. */
    if (difference->due && difference->due < out->at.moment)
        out->at.moment = difference->due;
    if (out->at.moment <= out->same_until)
        return true;
    /* Asked for the same bytes at the same moment, the host gave others: that is the very cause. */
    if (strcmp(difference->what, DIFFERENCE_INPUT) == 0)
        out->same_until = out->at.moment - 1;
    else if (!compare_executions(out, playback, matched, err))
        return false;
    return locate(out, playback, matched, err);
}

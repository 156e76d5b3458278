#include "search/rotation.h"

/* The default number of trials of a cause. It gets few only if other causes are varied too. */
enum { MANY_TRIALS = 256, FEW_TRIALS = 64 };

/* Most races are found within so many trials. */
enum { FIRST_SCHEDULES = 8 };

struct rotation rotation_start(const struct cause_limits *limits, bool has_schedules) {
    struct rotation rotation = {.left_in_all =
                                    limits->listed_in_all ? limits->listed_in_all : UINT64_MAX,
                                .favours_schedules = limits->is_default,
                                .first_schedules = FIRST_SCHEDULES};
    size_t listed = 0;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        listed += limits->listed[cause];
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        bool few = listed > 1 && !cause_type(cause)->needs_many_trials;
        rotation.extra[cause] = limits->extra[cause];
        if (limits->listed[cause] && (has_schedules || cause != CAUSE_SCHEDULE))
            rotation.left[cause] = limits->listed_in_all ? UINT64_MAX
                                   : few                 ? FEW_TRIALS
                                                         : MANY_TRIALS;
    }
    return rotation;
}

static bool take_turn(struct rotation *rotation, enum cause cause) {
    if (rotation->extra[cause]) {
        rotation->extra[cause]--;
        return true;
    }
    if (!rotation->left[cause] || !rotation->left_in_all ||
        (rotation->left[CAUSE_SCHEDULE] &&
         rotation->taken[CAUSE_SCHEDULE] < cause_type(cause)->after_schedules))
        return false;
    rotation->left[cause]--;
    rotation->left_in_all--;
    return true;
}

bool rotation_next(struct rotation *rotation, enum cause *cause, uint64_t *number) {
    if (rotation->favours_schedules &&
        (rotation->owes_schedule || rotation->taken[CAUSE_SCHEDULE] < rotation->first_schedules) &&
        take_turn(rotation, CAUSE_SCHEDULE)) {
        rotation->owes_schedule = false;
        *cause = CAUSE_SCHEDULE;
        *number = rotation->taken[*cause]++;
        return true;
    }
    for (size_t i = 0; i < (size_t)CAUSE_ROUND_LENGTH * CAUSE_COUNT; i++) {
        size_t position = rotation->cursor / CAUSE_COUNT % CAUSE_ROUND_LENGTH;
        *cause = rotation->cursor++ % CAUSE_COUNT;
        if ((cause_type(*cause)->turns >> position & 1) && take_turn(rotation, *cause)) {
            rotation->owes_schedule = *cause != CAUSE_SCHEDULE;
            *number = rotation->taken[*cause]++;
            return true;
        }
    }
    return false;
}

void rotation_keep_to_schedules(struct rotation *rotation, uint64_t most) {
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        uint64_t allowed = cause == CAUSE_SCHEDULE ? most : 0;
        rotation->left[cause] = rotation->left[cause] < allowed ? rotation->left[cause] : allowed;
        rotation->extra[cause] = 0;
    }
}

bool rotation_is_over(struct rotation rotation) {
    return !rotation_next(&rotation, &(enum cause){0}, &(uint64_t){0});
}

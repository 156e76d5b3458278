#include "search/agenda.h"

#include "search/analysis/sampling.h"

/* Analysing this many accesses takes about half a minute. */
enum { SURVEYED_ACCESSES = 1 << 29 };

/* A whole survey costs as much as a dozen trials or more, so it waits while a sample has a go. */
enum { SCHEDULES_FROM_SAMPLE = 8 };

/* Each cause has some trials to itself, and then a share of its trials vary others too. A schedule
 * that does must start from the beginning of the run, so fewer of those do. */
enum {
    TRIALS_ALONE = 16,
    COMBINED_PERCENT = 50,
    SCHEDULES_ALONE = 64,
    COMBINED_SCHEDULES_PERCENT = 25,
};

static void adopt_analysis(struct agenda *agenda, struct run_analysis *analysis,
                           enum survey_stage stage) {
    struct search_coverage *coverage = agenda->coverage;
    size_t count = 0;
    const struct suspect *suspects = sharing_suspects(&analysis->sharing, &count);
    coverage->races = coverage->reversed_races = 0;
    for (size_t i = 0; i < count; i++)
        coverage->races += suspect_is_race(&suspects[i]);
    coverage->is_sampled =
        stage == SURVEY_SAMPLED || analysis->sharing.accesses >= SURVEYED_ACCESSES;
    /* With one seed, the strategy for the whole survey would repeat some trials of the first. */
    uint64_t seed = agenda->causes.search_seed;
    strategy_destroy(agenda->strategy);
    agenda->strategy = strategy_create(agenda->kind, stage == SURVEY_SAMPLED ? ~seed : seed,
                                       agenda->shard.count > 1, &agenda->explored, analysis);
    agenda->survey = stage;
}

static bool needs_survey(const struct agenda *agenda, uint64_t number) {
    return agenda->survey == SURVEY_NOT_MADE ||
           (agenda->survey == SURVEY_SAMPLED && number >= SCHEDULES_FROM_SAMPLE);
}

/* A planned hold is a position in the unperturbed run, which any other cause would move. */
static bool may_combine(const struct trial *trial, uint64_t number, struct random *random) {
    if (trial->cause != CAUSE_SCHEDULE)
        return number >= TRIALS_ALONE && random_percent(random, COMBINED_PERCENT);
    return number >= SCHEDULES_ALONE && !trial->perturbation.holds.count &&
           random_percent(random, COMBINED_SCHEDULES_PERCENT);
}

/* Each other cause joins in half of the time, with a value that it has already had. */
static void combine(const struct agenda *agenda, uint64_t number, struct trial *trial) {
    struct random random =
        random_seeded(hash_number(agenda->causes.search_seed, trial->cause), number);
    if (!(agenda->listed & cause_bit(trial->cause)) || !may_combine(trial, number, &random))
        return;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        uint64_t taken = agenda->rotation.taken[cause];
        if (cause == trial->cause || !(agenda->listed & cause_bit(cause)) || !taken ||
            !cause_type(cause)->draw || random_below(&random, 2))
            continue;
        trial->other_causes |= cause_bit(cause);
        cause_type(cause)->draw(&agenda->causes, cause, random_below(&random, taken),
                                &trial->perturbation);
    }
}

static void plan_trial(struct agenda *agenda, enum cause cause, uint64_t number,
                       struct trial *out) {
    out->cause = cause;
    if (cause == CAUSE_SCHEDULE)
        strategy_plan(agenda->strategy, out);
    else
        cause_type(cause)->draw(&agenda->causes, cause, number, &out->perturbation);
    combine(agenda, number, out);
}

static void plan_survey(struct agenda *agenda, struct trial *out) {
    out->is_survey = true;
    out->survey_accesses = SURVEYED_ACCESSES;
    out->survey_limit = agenda->survey == SURVEY_NOT_MADE ? agenda->survey_limit : 0;
    agenda->survey = SURVEY_RUNNING;
}

bool agenda_next(struct agenda *agenda, bool is_late, struct trial *out) {
    enum cause cause = 0;
    uint64_t number = 0;
    for (struct rotation after = agenda->rotation;
         agenda->survey != SURVEY_RUNNING && rotation_next(&after, &cause, &number);) {
        if (cause == CAUSE_SCHEDULE && is_late && !agenda->strategy)
            adopt_analysis(agenda, &agenda->first, SURVEY_SAMPLED);
        if (cause == CAUSE_SCHEDULE && !is_late && needs_survey(agenda, number)) {
            plan_survey(agenda, out);
            return true;
        }
        agenda->rotation = after;
        if (shard_owns(agenda->shard, agenda->assigned++)) {
            plan_trial(agenda, cause, number, out);
            return true;
        }
        if (cause == CAUSE_SCHEDULE)
            strategy_skip(agenda->strategy);
    }
    return false;
}

void agenda_learn(struct agenda *agenda, struct trial *trial) {
    struct search_coverage *coverage = agenda->coverage;
    if (trial->is_survey) {
        adopt_analysis(agenda, &trial->analysis,
                       trial->analysis.sharing.is_sampled ? SURVEY_SAMPLED : SURVEY_WHOLE);
        return;
    }
    coverage->trials[trial->cause]++;
    coverage->combined += trial->other_causes != 0;
    coverage->reversed_races += trial->reverses_race;
    if (trial->cause == CAUSE_SCHEDULE && agenda->strategy &&
        strategy_learn(agenda->strategy, trial))
        agenda->novel_until = coverage->trials[CAUSE_SCHEDULE];
}

bool agenda_is_saturated(const struct agenda *agenda) {
    const struct search_coverage *coverage = agenda->coverage;
    if (agenda->survey == SURVEY_NOT_MADE)
        return !agenda->rotation.left[CAUSE_SCHEDULE];
    return agenda->survey == SURVEY_WHOLE && coverage->reversed_races == coverage->races &&
           2 * agenda->novel_until <= coverage->trials[CAUSE_SCHEDULE];
}

void agenda_free(struct agenda *agenda) {
    strategy_destroy(agenda->strategy);
    run_analysis_free(&agenda->first);
    *agenda = (struct agenda){0};
}

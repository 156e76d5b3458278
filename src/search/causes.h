/* What a search varies. Each trial varies one thing, so a failure names its own cause. */
#pragma once

#include "search/trial.h"

const char *cause_name(enum cause cause);
/* To start a sentence with. */
const char *cause_subject(enum cause cause);
/* Whether `--vary all` takes it in. */
bool cause_is_in_all(enum cause cause);
/* Returns false if there is none of that name. */
bool cause_parse(enum cause *out, const char *name);

/* How many trials there may be. UINT64_MAX is no limit. */
struct cause_limits {
    bool listed[CAUSE_COUNT];
    uint64_t listed_in_all;      /* or 0 to give each its default */
    uint64_t extra[CAUSE_COUNT]; /* beyond that total */
};

/* Says whose turn it is, as a function of the limits alone. */
struct turns {
    uint64_t left[CAUSE_COUNT], extra[CAUSE_COUNT], left_in_all;
    uint64_t taken[CAUSE_COUNT];
    size_t place;
};

struct turns turns_start(const struct cause_limits *limits, bool has_schedules);
/* Returns false once all have had their turns. *number counts that cause's trials from 0. */
bool turns_take(struct turns *turns, enum cause *cause, uint64_t *number);

bool turns_are_over(struct turns turns);

enum { CAUSE_MOMENTS = 64 };

/* What the planning of variations knows of the unperturbed run. */
struct cause_planner {
    uint64_t search_seed, own_seed;
    /* Since the clock would be set: the end, and moments between events. */
    uint64_t length_ns, moments_ns[CAUSE_MOMENTS];
};

/* Fills in those times, which only the clock needs. */
bool cause_planner_read_run(struct cause_planner *out, const struct trial_rules *rules,
                            const struct store *store, struct error *err);
/* For a trial whose cause is set, and is not the schedule. */
void cause_plan(const struct cause_planner *planner, uint64_t number, struct trial *trial);

/* A new year is also a new month and a new day. Replaces *trial with one at the commonest edge at
 * which it fails alike, and adds the runs made to *runs. */
bool cause_narrow_clock(struct trial *trial, const struct trial_rules *rules, struct runner *runner,
                        uint64_t *runs, struct error *err);

/* The flag that a trial of another cause than the schedule amounts to, such as "--io 3", and what
 * that does, in words. The caller frees both. */
char *cause_flag(const struct trial *trial);
char *cause_describe(const struct trial *trial);

/* The random distributions that the search draws from. */
#pragma once

#include "base/random.h"

#include <stdbool.h>

enum { PERCENT = 100 };

/* Uniform in [0, 1). */
double random_fraction(struct random *random);
/* Log-uniform from `least` to `most`: every order of magnitude is equally likely. */
uint64_t random_magnitude(struct random *random, uint64_t least, uint64_t most);
/* True in `percent` draws of a hundred. */
bool random_percent(struct random *random, unsigned percent);

/* Weighted reservoir sampling of one index, in a single pass. Start with a zeroed one and offer
 * each candidate. `chosen` is valid if `total` is above 0. */
struct weighted_choice {
    double total;
    size_t chosen;
};

void weighted_choice_offer(struct weighted_choice *choice, struct random *random, size_t index,
                           double weight);

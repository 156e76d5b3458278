#include "search/analysis/sampling.h"

#include <math.h>

double random_fraction(struct random *random) {
    const uint64_t steps = 1ULL << 53;
    return (double)random_below(random, steps) / (double)steps;
}

uint64_t random_magnitude(struct random *random, uint64_t least, uint64_t most) {
    if (most <= least)
        return most;
    double ratio = ((double)most + 1) / (double)least;
    double drawn = (double)least * pow(ratio, random_fraction(random));
    return drawn < (double)most ? (uint64_t)drawn : most;
}

bool random_percent(struct random *random, unsigned percent) {
    return random_below(random, PERCENT) < percent;
}

void weighted_choice_offer(struct weighted_choice *choice, struct random *random, size_t index,
                           double weight) {
    choice->total += weight;
    if (weight > 0 && random_fraction(random) * choice->total < weight)
        choice->chosen = index;
}

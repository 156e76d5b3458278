/* Backdates a guest's files so that none is newer than its clock. Otherwise a tool such as make
 * would never consider its targets up to date. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* When a run starts unless it is told otherwise: about noon of the next day in UTC. `now` is the
 * host's time, and `zone` how many seconds the guest's time zone is ahead of UTC. */
uint64_t dates_default_epoch(uint64_t now, long zone);

/* Whether a program has chosen the date to mean something. It is never changed. */
bool dates_is_mark(struct timespec date);
/* Whether dates_backdate() changes the date. */
bool dates_is_late(struct timespec date, uint64_t epoch);
/* Fits the dates from ten minutes before `epoch` onwards into those ten minutes, in order. */
struct timespec dates_backdate(struct timespec date, uint64_t epoch);

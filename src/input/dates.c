#include "input/dates.h"

#include "base/units.h"

enum {
    HOUR = 3600,
    DAY = 24 * HOUR,
    /* 12:07:11, so that neither an hour nor a minute has just begun or is about to end. */
    TIME_OF_DAY = 12 * HOUR + 7 * 60 + 11,
    WINDOW = 600,
    /* Dates up to this much too late take half of the window. Two that are a year too late stay
     * apart if they differ by a quarter of a millisecond. */
    HALFWAY = 180 * DAY,
    YEAR = 365 * DAY,
    EARLIEST_MARK = 8 * YEAR,
    LATEST_MARK = 11 * YEAR,
};

uint64_t dates_default_epoch(uint64_t now, long zone) {
    /* Between the two noons, so that it is daytime of one date in both the zone and UTC. */
    return (now / DAY + 1) * DAY + TIME_OF_DAY - zone / 2 / HOUR * HOUR;
}

/* Bazel dates the files that it installs ten years ahead, and refuses to start if they are not. */
bool dates_is_mark(struct timespec date) {
    time_t now = time(NULL);
    return date.tv_sec > now + EARLIEST_MARK && date.tv_sec < now + LATEST_MARK;
}

bool dates_is_late(struct timespec date, uint64_t epoch) {
    return date.tv_sec >= (time_t)epoch - WINDOW && !dates_is_mark(date);
}

struct timespec dates_backdate(struct timespec date, uint64_t epoch) {
    if (!dates_is_late(date, epoch))
        return date;
    time_t start = (time_t)epoch - WINDOW;
    __int128 late = ((__int128)date.tv_sec - start) * NS_PER_SECOND + date.tv_nsec;
    __int128 window = (__int128)WINDOW * NS_PER_SECOND;
    /* In this form the product does not grow with the date. */
    __int128 halfway = (__int128)HALFWAY * NS_PER_SECOND;
    uint64_t inside = (uint64_t)(window - 1 - (window - 1) * halfway / (late + halfway));
    return (struct timespec){start + (time_t)(inside / NS_PER_SECOND),
                             (long)(inside % NS_PER_SECOND)};
}

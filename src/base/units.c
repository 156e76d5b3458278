#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { DECIMAL = 10, MAX_DIGITS = 20, MAX_SPELLINGS = 5 };

struct unit {
    uint64_t factor;
    const char *names[MAX_SPELLINGS]; /* the first is the one to print */
};

/* Each table goes from the largest unit down to 1. */
static const struct unit sizes[] = {
    {1ULL << 40, {"T", "TB", "TiB", "Ti"}},
    {1ULL << 30, {"G", "GB", "GiB", "Gi"}},
    {1ULL << 20, {"M", "MB", "MiB", "Mi"}},
    {1ULL << 10, {"K", "KB", "KiB", "Ki"}},
    {1, {"B", ""}},
};
static const struct unit times[] = {
    {86400 * NS_PER_SECOND, {"d", "day", "days"}},
    {3600 * NS_PER_SECOND, {"h", "hr", "hour", "hours"}},
    {60 * NS_PER_SECOND, {"m", "min", "minute", "minutes"}},
    {NS_PER_SECOND, {"s", "sec", "second", "seconds", ""}},
    {NS_PER_MS, {"ms"}},
    {NS_PER_US, {"us", "µs"}},
    {1, {"ns"}},
};

static const struct unit *find_unit(const struct unit *units, const char *name, size_t length) {
    for (const struct unit *unit = units;; unit++) {
        for (size_t i = 0; i < MAX_SPELLINGS && unit->names[i]; i++)
            if (strlen(unit->names[i]) == length && strncasecmp(unit->names[i], name, length) == 0)
                return unit;
        if (unit->factor == 1)
            return NULL;
    }
}

/* Adds the number and unit at *text to *total, and moves past them. */
static bool add_term(const struct unit *units, const char **text, bool first, uint64_t *total) {
    unsigned __int128 number = 0;
    unsigned __int128 divisor = 1;
    size_t digits = 0;
    const char *at = *text;
    for (bool fraction = false; isdigit((unsigned char)*at) || (*at == '.' && !fraction); at++) {
        if (*at == '.') {
            fraction = true;
            continue;
        }
        number = number * DECIMAL + (unsigned)(*at - '0');
        divisor *= fraction ? DECIMAL : 1;
        digits++;
    }
    at += strspn(at, " ");
    size_t length = strcspn(at, "0123456789.");
    const struct unit *unit = find_unit(units, at, length);
    /* "1m30" could mean either, so only a lone number may go without a unit. */
    if (!unit || digits == 0 || digits > MAX_DIGITS || (length == 0 && (!first || *at)))
        return false;
    *text = at + length;
    number = number * unit->factor / divisor + *total;
    *total = (uint64_t)number;
    return number <= UINT64_MAX;
}

bool units_parse_size(const char *text, uint64_t *bytes, struct error *err) {
    const char *at = text;
    *bytes = 0;
    return (add_term(sizes, &at, true, bytes) && !*at) ||
           error_set(err, "'%s' is not a size such as 512M or 2G", text);
}

bool units_parse_time(const char *text, uint64_t *ns, struct error *err) {
    const char *at = text;
    *ns = 0;
    do {
        if (!add_term(times, &at, at == text, ns))
            return error_set(err, "'%s' is not a time such as 250ms, 30s, 10m or 1h30m", text);
    } while (*at);
    return true;
}

static char *format_exactly(const struct unit *unit, uint64_t amount, char text[UNITS_TEXT_SIZE]) {
    while (unit->factor > 1 && (amount == 0 || amount % unit->factor != 0))
        unit++;
    snprintf(text, UNITS_TEXT_SIZE, "%" PRIu64 "%s", amount / unit->factor, unit->names[0]);
    return text;
}

char *units_format_size(uint64_t bytes, char text[UNITS_TEXT_SIZE]) {
    return format_exactly(sizes, bytes, text);
}

char *units_format_time(uint64_t ns, char text[UNITS_TEXT_SIZE]) {
    return format_exactly(times, ns, text);
}

char *units_describe_time(uint64_t ns, char text[UNITS_TEXT_SIZE]) {
    const struct unit *unit = times;
    while (unit->factor > NS_PER_SECOND || (unit->factor > 1 && ns < unit->factor))
        unit++;
    double amount = (double)ns / (double)unit->factor;
    int decimals = unit->factor == 1 ? 0 : (amount < DECIMAL) + (amount < DECIMAL * DECIMAL);
    snprintf(text, UNITS_TEXT_SIZE, "%.*f %s", decimals, amount, unit->names[0]);
    return text;
}

char *units_describe_size(uint64_t bytes, char text[UNITS_TEXT_SIZE]) {
    const struct unit *unit = sizes;
    while (unit->factor > 1 && bytes < unit->factor)
        unit++;
    if (unit->factor == 1)
        snprintf(text, UNITS_TEXT_SIZE, "%" PRIu64 " byte%s", bytes, bytes == 1 ? "" : "s");
    else
        snprintf(text, UNITS_TEXT_SIZE, "%.1f %siB", (double)bytes / (double)unit->factor,
                 unit->names[0]);
    return text;
}

char *units_format_date(uint64_t seconds, char text[UNITS_TEXT_SIZE]) {
    struct tm parts;
    if (!gmtime_r(&(time_t){(time_t)seconds}, &parts) ||
        !strftime(text, UNITS_TEXT_SIZE, "%F %TZ", &parts))
        snprintf(text, UNITS_TEXT_SIZE, "%" PRIu64, seconds);
    return text;
}

uint64_t units_host_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t units_thread_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

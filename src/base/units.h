/* Parses and formats sizes and durations, such as "512M", "1.5GiB", "1h30m" and "250ms", and reads
 * the host's clocks. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL

enum { UNITS_TEXT_SIZE = 32 };

/* K, M, G and T are powers of 1024, however they are spelled. A bare number is bytes. */
bool units_parse_size(const char *text, uint64_t *bytes, struct error *err);
/* ns, us, ms, s, m, h and d. A bare number is seconds. */
bool units_parse_time(const char *text, uint64_t *ns, struct error *err);

/* These two are exact, and read back as the same number. Each of the four returns `text`. */
char *units_format_size(uint64_t bytes, char text[UNITS_TEXT_SIZE]);
char *units_format_time(uint64_t ns, char text[UNITS_TEXT_SIZE]);
/* Rounded for reading: "1.25 ms", "3.4 MiB". */
char *units_describe_time(uint64_t ns, char text[UNITS_TEXT_SIZE]);
char *units_describe_size(uint64_t bytes, char text[UNITS_TEXT_SIZE]);

/* Seconds since 1970 as "2026-01-31 23:59:59Z". Returns `text`. */
char *units_format_date(uint64_t seconds, char text[UNITS_TEXT_SIZE]);

/* The host's monotonic clock, which must never reach a guest. */
uint64_t units_host_ns(void);
/* The CPU time that the calling thread has used. */
uint64_t units_thread_ns(void);

/* Error reporting. A function that fails returns false and fills in the caller's error. The message
 * is set once, where the failure happens, and names the thing and the cause. */
#pragma once

#include <stdbool.h>

enum { ERROR_TEXT_SIZE = 1024 };

struct error {
    char message[ERROR_TEXT_SIZE];
    char hint[ERROR_TEXT_SIZE]; /* the way out, or empty */
    int code;                   /* the errno behind the failure, or 0 */
};

/* Each of these returns false, so that a caller can `return error_set(...)`. */
__attribute__((format(printf, 2, 3))) bool error_set(struct error *err, const char *format, ...);

/* Appends ": " and the text for the current errno. */
__attribute__((format(printf, 2, 3))) bool error_errno(struct error *err, const char *format, ...);

/* Puts what the caller was doing, and ": ", in front of a message already set. */
__attribute__((format(printf, 2, 3))) bool error_wrap(struct error *err, const char *format, ...);

/* Adds the way out to a message already set. */
__attribute__((format(printf, 2, 3))) bool error_hint(struct error *err, const char *format, ...);

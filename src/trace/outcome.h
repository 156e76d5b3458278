/* How a run ended. */
#pragma once

#include <stdbool.h>

enum outcome_kind {
    OUTCOME_EXITED,
    OUTCOME_SIGNALED,
    OUTCOME_DEADLOCK,
    OUTCOME_TIMEOUT,
    OUTCOME_OUT_OF_MEMORY,
    OUTCOME_PANIC,
};

struct outcome {
    enum outcome_kind kind;
    int code; /* the exit status or the signal's number; otherwise 0 */
};

enum { OUTCOME_TEXT_SIZE = 32, SIGNAL_NAME_SIZE = 16 };

/* "exited:0", "signaled:SIGSEGV", "deadlock" and so on. Returns `text`. */
char *outcome_format(struct outcome outcome, char text[OUTCOME_TEXT_SIZE]);
bool outcome_parse(struct outcome *out, const char *text);

bool outcome_equal(struct outcome a, struct outcome b);
bool outcome_passed(struct outcome outcome);
struct outcome outcome_of_wait_status(int status);

/* Whether a process that dies of this signal has crashed, rather than been told to end. */
bool outcome_signal_is_crash(int signal);

/* "SIGSEGV", or "SIG40" for one without a name. Returns `name`. */
char *outcome_signal_name(int signal, char name[SIGNAL_NAME_SIZE]);

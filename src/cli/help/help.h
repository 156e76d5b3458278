/* `--help`, and the text that it shares with the man pages. */
#pragma once

#include "cli/command.h"

#include <stdio.h>

#define HELP_ABOUT_REWIND                                                                          \
    "Rewind finds out why a test is flaky. It runs the test in a Linux virtual machine where the " \
    "same inputs always give the same run, and tries other thread schedules until the test "       \
    "fails. You can then replay that failure as often as you like, and look inside it.\n"          \
    "A run is one recorded execution of a command, and a step is a numbered moment in it. A "      \
    "trial is one of the runs that a search tries. A hold pauses one thread at a chosen "          \
    "instruction while the others go on."
#define HELP_EXAMPLES                                                                              \
    "rewind check -- make test      # search for a failure\n"                                      \
    "rewind where last failure      # show the line at which it failed\n"                          \
    "rewind replay last             # make it happen again"

/* Each way of calling it, with `separator` between. The caller frees the text. */
char *help_usage(const struct command *command, const char *separator);
void help_print_overview(const struct command *const *commands, size_t count, FILE *out);
void help_print_command(const struct command *command, FILE *out);

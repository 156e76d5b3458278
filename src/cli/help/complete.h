/* Completing a command line from the commands' tables, for the scripts in packaging/completions.
 *
 * The first line printed says what the word is:
 *
 *     words        one of the lines that follow, each a word, a tab and a description
 *     files        one of those, or a file
 *     directories  a directory
 *     programs     a program
 *     command N    part of another command line, which starts at words[N]
 *
 * If the word is --option=value, all of that is about the value alone. */
#pragma once

#include "cli/command.h"
#include "cli/session.h"

/* `words` follow "rewind" and end in NULL. The last is as much of the word as has been typed. */
void complete_print(const struct command *const *commands, size_t count, struct session *session,
                    char *const *words);

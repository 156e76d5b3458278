/* Splits a command line into options and operands, by its command's tables. It knows no option by
 * name: the other modules in this folder each have a table, and a function that reads those options
 * into a typed request. Arguments and requests borrow the command line's words. */
#pragma once

#include "cli/command.h"

struct given_option {
    const struct option *option;
    const char *value; /* empty if it takes none */
};

struct arguments {
    struct given_option *options; /* in the order given */
    size_t option_count;
    struct string_list operands;
    const char *alternative; /* the word that stood in place of the operand, or NULL */
    bool help;
};

#define AUTO_ARGUMENTS CLEANUP(arguments_free)

/* `words` follow the command's name and end in NULL. The caller releases *out in any case. */
bool arguments_parse(struct arguments *out, const struct command *command, char *const *words,
                     struct error *err);
void arguments_free(struct arguments *arguments);

/* The command's option for "--name", "--name=value", "-l" or "-lvalue", or NULL. */
const struct option *arguments_find_option(const struct command *command, const char *word);

/* The last value that an option was given, or NULL. */
const char *arguments_value(const struct arguments *arguments, const char *name);
bool arguments_has(const struct arguments *arguments, const char *name);
/* Each value in turn, then NULL. *index starts at 0. */
const char *arguments_next(const struct arguments *arguments, const char *name, size_t *index);
/* Copies of all its values. The caller releases the list. */
struct string_list arguments_list(const struct arguments *arguments, const char *name);
/* The first option of this very table that was given, or NULL. */
const struct option *arguments_any_of(const struct arguments *arguments,
                                      const struct option_group *group);

/* These leave *out as it is if the option was not given. */
bool arguments_number(const struct arguments *arguments, const char *name, uint64_t least,
                      uint64_t most, uint64_t *out, struct error *err);
/* A time of 0 is refused. */
bool arguments_time(const struct arguments *arguments, const char *name, uint64_t *ns,
                    struct error *err);

/* The given options that their tables mark for `copy`, in order, each as one word: "--name" or
 * "--name=value". The caller releases the list. */
struct string_list arguments_copy(const struct arguments *arguments, enum option_copy copy);

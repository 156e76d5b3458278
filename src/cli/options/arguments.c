#include "cli/options/arguments.h"

#include "base/units.h"
#include "cli/options/inputs.h"
#include "cli/options/nix_inputs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct parser {
    const struct command *command;
    char *const *words; /* the next one */
    struct arguments *out;
    size_t capacity;
};

/* `word` is "--name", "--name=value", "-l" or "-lvalue". */
static const struct option *find_in(const struct option_group *group, const char *word) {
    size_t length = strcspn(word + 2, "=");
    for (const struct option *option = group->options; option->name; option++) {
        bool named = strlen(option->name) == length && strncmp(option->name, word + 2, length) == 0;
        if (word[1] == '-' ? named : word[1] == option->letter)
            return option;
    }
    return NULL;
}

const struct option *arguments_find_option(const struct command *command, const char *word) {
    for (size_t i = 0; i < COMMAND_MAX_GROUPS && command->groups[i]; i++) {
        const struct option *option = find_in(command->groups[i], word);
        if (option)
            return option;
    }
    return command->operands == OPERANDS_RUN ? find_in(&input_options, word) : NULL;
}

static const char *attached_value(const char *word) {
    const char *rest = word + 2 + (word[1] == '-' ? strcspn(word + 2, "=") : 0);
    return *rest ? rest + (*rest == '=') : NULL;
}

static bool take_option(struct parser *parser, struct error *err) {
    const char *word = *parser->words++;
    const struct option *option = arguments_find_option(parser->command, word);
    if (!option)
        return error_set(err, "`rewind %s` has no option %.*s", parser->command->name,
                         (int)strcspn(word, "="), word);
    const char *value = attached_value(word);
    if (value && !option->value)
        return error_set(err, "--%s takes no value", option->name);
    if (!value && option->value) {
        value = *parser->words;
        if (!value || strcmp(value, "--") == 0)
            return error_set(err, "--%s needs a value: --%s %s", option->name, option->name,
                             option->value);
        parser->words++;
    }
    struct arguments *out = parser->out;
    out->options =
        memory_grow(out->options, &parser->capacity, out->option_count + 1, sizeof *out->options);
    out->options[out->option_count++] = (struct given_option){option, value ? value : ""};
    return true;
}

/* A word before the dashes is for Nix, or else a command that is in the wrong place. */
static bool take_installable(struct parser *parser, struct error *err) {
    struct arguments *out = parser->out;
    const char *word = *parser->words++;
    if (out->installable ||
        !(nix_inputs_is_installable(word) || arguments_has_any(out, &installable_options)))
        return error_set(err, "put -- before the command: rewind %s [OPTION...] -- %s ...",
                         parser->command->name, word);
    out->installable = word;
    return true;
}

static bool take_words(struct parser *parser, struct error *err) {
    enum operands operands = parser->command->operands;
    for (bool options_ended = false; *parser->words && !parser->out->help;) {
        const char *word = *parser->words;
        bool is_plain = word[0] != '-' || !word[1];
        if (is_plain && !options_ended && operands == OPERANDS_DASHED_COMMAND) {
            if (!take_installable(parser, err))
                return false;
        } else if (options_ended || is_plain) {
            options_ended = options_ended || operands == OPERANDS_COMMAND;
            string_list_add(&parser->out->operands, *parser->words++);
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
            parser->words++;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            parser->out->help = true;
        } else if (!take_option(parser, err)) {
            return false;
        }
    }
    return true;
}

static bool check_operands(const struct command *command, const struct arguments *arguments,
                           struct error *err) {
    const struct string_list *operands = &arguments->operands;
    size_t wanted = command->operands != OPERANDS_NONE;
    if (command->operands > OPERANDS_RUN &&
        (arguments_has(arguments, "root") || arguments_has(arguments, "entrypoint") ||
         arguments_has(arguments, "run") || nix_inputs_are_given(arguments)))
        wanted = 0; /* a container image, a run or a derivation may bring its command */
    if (operands->count < wanted && command->operands == OPERANDS_RUN)
        return error_set(err, "`rewind %s` needs a run: an id, a prefix of one, or `last`",
                         command->name);
    if (operands->count < wanted)
        return error_set(err, "`rewind %s` needs a command after --", command->name);
    const char *rest = command->more_operands ? command->more_operands : "";
    bool unlimited = strstr(rest, "...") || command->operands > OPERANDS_RUN;
    for (bool optional = false; *rest; wanted++) {
        int length = (int)strcspn(rest, " ");
        optional = optional || *rest == '[';
        if (!optional && operands->count <= wanted)
            return error_set(err, "`rewind %s` needs %s%s, and has no %.*s", command->name,
                             command->operands == OPERANDS_RUN ? "RUN " : "",
                             command->more_operands, length, rest);
        rest += length + (rest[length] == ' ');
    }
    if (operands->count > wanted && !unlimited)
        return error_set(err, "`rewind %s` did not expect '%s'", command->name,
                         operands->items[wanted]);
    return true;
}

bool arguments_parse(struct arguments *out, const struct command *command, char *const *words,
                     struct error *err) {
    *out = (struct arguments){0};
    struct parser parser = {command, words, out, 0};
    return (take_words(&parser, err) && (out->help || check_operands(command, out, err))) ||
           error_hint(err, "see `rewind %s --help`", command->name);
}

void arguments_free(struct arguments *arguments) {
    free(arguments->options);
    string_list_free(&arguments->operands);
}

const char *arguments_next(const struct arguments *arguments, const char *name, size_t *index) {
    while (*index < arguments->option_count) {
        const struct given_option *given = &arguments->options[(*index)++];
        if (strcmp(given->option->name, name) == 0)
            return given->value;
    }
    return NULL;
}

const char *arguments_value(const struct arguments *arguments, const char *name) {
    const char *last = NULL;
    size_t index = 0;
    for (const char *value; (value = arguments_next(arguments, name, &index));)
        last = value;
    return last;
}

bool arguments_has(const struct arguments *arguments, const char *name) {
    return arguments_value(arguments, name) != NULL;
}

bool arguments_has_any(const struct arguments *arguments, const struct option_group *group) {
    for (const struct option *option = group->options; option->name; option++)
        if (arguments_has(arguments, option->name))
            return true;
    return false;
}

bool arguments_number(const struct arguments *arguments, const char *name, uint64_t least,
                      uint64_t most, uint64_t *out, struct error *err) {
    const char *text = arguments_value(arguments, name);
    return !text || (text_parse_number(text, out) && *out >= least && *out <= most) ||
           error_set(err, "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                     name, least, most, text);
}

bool arguments_time(const struct arguments *arguments, const char *name, uint64_t *ns,
                    struct error *err) {
    const char *text = arguments_value(arguments, name);
    if (text && !units_parse_time(text, ns, err))
        return error_wrap(err, "--%s", name);
    return !text || *ns > 0 || error_set(err, "--%s must be more than 0", name);
}

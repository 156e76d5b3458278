#include "cli/options/arguments.h"

#include "base/units.h"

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
    const struct option_group *unlisted = command->operand ? command->operand->unlisted : NULL;
    return unlisted ? find_in(unlisted, word) : NULL;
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

/* Any other word before the dashes is a command that is in the wrong place. */
static bool take_alternative(struct parser *parser, struct error *err) {
    const struct operand *operand = parser->command->operand;
    struct arguments *out = parser->out;
    const char *word = *parser->words++;
    if (out->alternative || !operand->is_alternative || !operand->is_alternative(out, word))
        return error_set(err, "put -- before the command: rewind %s [OPTION...] -- %s ...",
                         parser->command->name, word);
    out->alternative = word;
    return true;
}

static bool take_words(struct parser *parser, struct error *err) {
    const struct operand *operand = parser->command->operand;
    enum operand_place place = operand ? operand->place : OPERAND_AMONG_OPTIONS;
    for (bool options_ended = false; *parser->words && !parser->out->help;) {
        const char *word = *parser->words;
        bool is_plain = word[0] != '-' || !word[1];
        if (is_plain && !options_ended && place == OPERAND_AFTER_DASHES) {
            if (!take_alternative(parser, err))
                return false;
        } else if (options_ended || is_plain) {
            options_ended = options_ended || place == OPERAND_ENDS_OPTIONS;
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
    const struct operand *first = command->operand;
    const struct string_list *operands = &arguments->operands;
    size_t wanted =
        first && !arguments->alternative && !(first->is_optional && first->is_optional(arguments));
    if (first && operands->count < wanted)
        return error_set(err, "`rewind %s` needs %s", command->name, first->missing);
    const char *rest = command->more_operands ? command->more_operands : "";
    bool unlimited = strstr(rest, "...") || (first && first->place != OPERAND_AMONG_OPTIONS);
    for (bool optional = false; *rest; wanted++) {
        int length = (int)strcspn(rest, " ");
        optional = optional || *rest == '[';
        if (!optional && operands->count <= wanted)
            return error_set(err, "`rewind %s` needs %s%s%s, and has no %.*s", command->name,
                             first ? first->usage : "", first ? " " : "", command->more_operands,
                             length, rest);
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

struct string_list arguments_list(const struct arguments *arguments, const char *name) {
    struct string_list values = {0};
    size_t index = 0;
    for (const char *value; (value = arguments_next(arguments, name, &index));)
        string_list_add(&values, value);
    return values;
}

const struct option *arguments_any_of(const struct arguments *arguments,
                                      const struct option_group *group) {
    for (const struct option *option = group->options; option->name; option++)
        for (size_t i = 0; i < arguments->option_count; i++)
            if (arguments->options[i].option == option)
                return option;
    return NULL;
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

struct string_list arguments_copy(const struct arguments *arguments, enum option_copy copy) {
    struct string_list words = {0};
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct given_option *given = &arguments->options[i];
        if (!(given->option->copies & copy))
            continue;
        AUTO_FREE char *word = memory_format("--%s%s%s", given->option->name,
                                             given->option->value ? "=" : "", given->value);
        string_list_add(&words, word);
    }
    return words;
}

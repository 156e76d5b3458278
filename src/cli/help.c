#include "cli/command.h"

#include <string.h>

enum { LINE_WIDTH = 80, HELP_COLUMN = 26 };

static void print_wrapped(const char *text, int indent, FILE *out) {
    for (int column = indent; *text;) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > LINE_WIDTH) {
            fprintf(out, "\n%*s", indent, "");
            column = indent;
        }
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', out);
}

static void print_option(const struct option *option, FILE *out) {
    int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s %s", option->name, option->value ? option->value : "");
    fprintf(out, "%*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "");
    print_wrapped(option->help, HELP_COLUMN, out);
}

static void print_examples(const char *lines, FILE *out) {
    fprintf(out, "\nExamples:\n");
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        fprintf(out, "  %.*s\n", length, lines);
        lines += length + (lines[length] == '\n');
    }
}

char *command_usage(const struct command *command, const char *separator) {
    static const char *const operands[] = {
        [OPERANDS_NONE] = "",
        [OPERANDS_RUN] = " RUN",
        [OPERANDS_COMMAND] = " -- COMMAND [ARGUMENT...]",
        [OPERANDS_DASHED_COMMAND] = " -- COMMAND [ARGUMENT...]",
    };
    struct buffer text = {0};
    buffer_format(&text, "rewind %s [OPTION...]%s", command->name, operands[command->operands]);
    if (command->more_operands)
        buffer_format(&text, " %s", command->more_operands);
    if (command->operands == OPERANDS_DASHED_COMMAND)
        buffer_format(&text, "%srewind %s [OPTION...] INSTALLABLE", separator, command->name);
    return (char *)text.data;
}

void command_print_overview(const struct command *const *commands, size_t count, FILE *out) {
    print_wrapped(HELP_ABOUT_REWIND, 0, out);
    fprintf(out, "\nUsage: rewind COMMAND [OPTION...]\n\nCommands:\n");
    for (size_t i = 0; i < count; i++)
        fprintf(out, "  %-11s %s\n", commands[i]->name, commands[i]->summary);
    print_examples(HELP_EXAMPLES, out);
    fprintf(out, "\n`rewind COMMAND --help` says more, and `rewind --version` names the release.\n"
                 "Runs are kept in $REWIND_HOME, by default $XDG_DATA_HOME/rewind.\n");
}

void command_print_help(const struct command *command, FILE *out) {
    AUTO_FREE char *usage = command_usage(command, "\n       ");
    fprintf(out, "Usage: %s\n\n", usage);
    print_wrapped(command->description, 0, out);
    if (command->operands == OPERANDS_RUN) {
        fputc('\n', out);
        print_wrapped(HELP_ABOUT_RUN, 0, out);
    }
    for (size_t i = 0; i < COMMAND_MAX_GROUPS && command->groups[i]; i++) {
        fprintf(out, "\n%s:\n", command->groups[i]->title);
        for (const struct option *option = command->groups[i]->options; option->name; option++)
            print_option(option, out);
    }
    print_examples(command->examples, out);
}
